"""Commands that take a spec."""

from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from sweeps import DEFAULT_STORE
from sweeps.cli.economy import only_our_code
from sweeps.cli.options import SOME_FAILED, RetryFailed, Spec, Store
from sweeps.wording import listed_few, printable

if TYPE_CHECKING:
    from sweeps.engine.pools import Options
    from sweeps.spec import spec as specs

MAX_NAMED_CORPORA = 8

app = typer.Typer()


@app.command()
def run(
    spec: Spec,
    store: Store = DEFAULT_STORE,
    cpus: Annotated[int | None, Option(min=1, help="CPUs for the private Ray. Default: all.")] = None,
    address: Annotated[str | None, Option(help="Use this Ray cluster (host:port, or auto), not a private one.")] = None,
    retry_failed: RetryFailed = False,
    inline: Annotated[bool, Option("--inline", help="Run in this process, for debuggers.")] = False,
) -> None:
    """Compute what the store lacks, then print the result."""
    from sweeps.engine.pools import Options
    from sweeps.spec.spec import load_spec

    run_and_print(load_spec(spec), store, Options(cpus, address, inline, retry_failed))


def run_and_print(spec: "specs.Spec", store: str, options: "Options") -> None:
    from sweeps.cli.printing.summary import print_result
    from sweeps.engine.run import run_plan
    from sweeps.plan.plan import make_plan
    from sweeps.results import Results

    with nullcontext() if spec.finder.codes else only_our_code():
        run_plan(make_plan(spec), store, options)
        sweep = Results(store).snapshot().sweep(spec.name)
        print_result(sweep)
    if sweep.trial_counts["failed"]:
        raise typer.Exit(SOME_FAILED)


@app.command()
def plan(spec: Spec, store: Store = DEFAULT_STORE) -> None:
    """Say what a spec holds and what it will cost, without running it."""
    from storage.store import reader
    from sweeps.cli.printing.tables import print_table
    from sweeps.plan.estimate import estimate
    from sweeps.plan.plan import make_plan
    from sweeps.plan.reference import reference_keys
    from sweeps.spec.spec import load_spec

    planned = make_plan(load_spec(spec))
    reference_keys(planned)
    cost = estimate(planned, reader.Store(store, must_exist=False))
    rows = {
        "corpora": listed_few(list(dict.fromkeys(corpus.title for corpus in planned.corpora)), MAX_NAMED_CORPORA),
        "variants of the input": f"{len(planned.impressions):,}",
        "settings": f"{cost.settings:,}",
        "samples": f"{cost.samples:,}",
        "trials": f"{cost.trials:,}",
        "stored": f"{cost.stored:,}",
        "failed": f"{cost.failed:,}",
        "to compute": f"{cost.trials - cost.stored - cost.failed:,}",
        "CPU time": f"about {_duration(cost.seconds)}",
        "disk": f"about {cost.bytes / 1e6:,.1f} MB",
    }
    print_table(["sweep", planned.spec.name], rows.items())
    for name, notes in planned.notes.items():
        for note in notes:
            print(printable(f"{name}: {note}"))


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7_200 else f"{seconds / 3_600:,.1f} h"
