"""Parameter sweeps over models of infant language acquisition."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sweeps import _siblings  # noqa: F401

# isort: split
from learners.errors import InputError
from sweeps._version import __version__

if TYPE_CHECKING:
    from storage.store.reader import Location
    from sweeps.results import Results
    from sweeps.spec.spec import SpecSource

__all__ = ["InputError", "__version__", "open", "run"]

DEFAULT_STORE = "results"
_FOR_LEARNERS = {
    "learners.contract": ("Cost", "Learner", "Tableaux", "Weight"),
    "learners.simple": ("AffixScorer", "WordFinder"),
    "learners.data.items": ("Allomorphs", "Contrast"),
    "learners.segmenters.segmenter": ("Segmentation", "Segmenter"),
    "learners.data.sounds": ("Sounds",),
    "learners.data.utterances": ("Utterances",),
    "learners.vowels.clusterer": ("Clusterer", "category_tables"),
}


def __getattr__(name: str) -> Any:
    """What a user's learner builds on. It is imported late, so that the command starts quickly."""
    for module, names in _FOR_LEARNERS.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'sweeps' has no attribute '{name}'")


def run(
    spec: "SpecSource",
    store: "Location" = DEFAULT_STORE,
    *,
    cpus: int | None = None,
    address: str | None = None,
    inline: bool = False,
    retry_failed: bool = False,
) -> "Results":
    """Computes what the store lacks of a spec: a TOML file, a built-in study's name or a dict."""
    from sweeps.engine.run import Options, run_plan
    from sweeps.plan.plan import make_plan
    from sweeps.spec.spec import load_spec

    run_plan(make_plan(load_spec(spec)), store, Options(cpus, address, inline, retry_failed))
    return open(store)


def open(store: "Location" = DEFAULT_STORE) -> "Results":
    """Opens a store for queries."""
    from sweeps.results import Results

    return Results(store)
