"""Parameter sweeps over models of infant language acquisition."""

from typing import TYPE_CHECKING

from learners.errors import InputError

if TYPE_CHECKING:
    from storage.store import Location
    from sweeps.results import Results
    from sweeps.spec import SpecSource

__all__ = ["InputError", "open", "run"]

DEFAULT_STORE = "results"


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
    from sweeps.engine import Options, run_plan
    from sweeps.plan import make_plan
    from sweeps.spec import load_spec

    run_plan(make_plan(load_spec(spec)), store, Options(cpus, address, inline, retry_failed))
    return open(store)


def open(store: "Location" = DEFAULT_STORE) -> "Results":
    """Opens a store for queries."""
    from sweeps.results import Results

    return Results(store)
