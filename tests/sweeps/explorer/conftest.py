import pytest

from sweeps.explorer import source
from tests.sweeps.explorer.visiting import ODD_LABELS, Visitor
from tests.sweeps.planted import planted, steps


@pytest.fixture(autouse=True)
def always_catching_up(monkeypatch):
    monkeypatch.setattr(source, "LEAST_AGE_SECONDS", 0)
    monkeypatch.setattr(source, "OPENING_SHARE", 1e9)


@pytest.fixture(scope="package")
def grid(tmp_path_factory):
    """The order holds where x + y + z is above 1.1, or in the odd mode above 0.1. Every name of the user's is odd."""
    formulas = "rises(3)", "rises(1.9 + x + y + z + (mode != 'plain'))"
    learner = {"x": steps(3), "y": steps(2), "z": steps(2), "mode": ["plain", ODD_LABELS[0]]}
    findings = [{"months": 6, "item": label, "detected": label == ODD_LABELS[0]} for label in ODD_LABELS]
    options = {"data": {"sizes": [2, 8, 64]}, "expect": {"findings": findings}, "name": ODD_LABELS[0]}
    return planted(tmp_path_factory.mktemp("grid"), *formulas, learner=learner, labels=ODD_LABELS, **options)


@pytest.fixture(scope="package")
def visitor(grid):
    return Visitor(grid.store.folder.path)
