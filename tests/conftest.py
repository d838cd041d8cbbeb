import os

import pytest
from hypothesis import settings

from storage.corpora.builtin import childes

os.environ.update(RAY_worker_niceness="0")  # or the tests beside them would starve Ray's workers, and time them out
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"A skip fails in CI: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("SWEEPS_DATA"):
        pytest.skip("needs the published corpora: set SWEEPS_DATA to the folder that holds them")


@pytest.fixture(scope="session")
def pearl_brent(real_data):
    return childes.pearl_brent().utterances


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"
