"""Commands that look after a store."""

import os
from typing import Annotated

import typer
from typer import Argument, Option

from learners.errors import InputError
from sweeps import DEFAULT_STORE
from sweeps.cli.options import SOME_FAILED, Dashboard, Name, Store
from sweeps.wording import plural

app = typer.Typer()


@app.command()
def status(
    name: Name = None,
    store: Annotated[str | None, Option(help="Default: results, or else the store of the sweep's job.")] = None,
    address: Dashboard = None,
) -> None:
    """Count done, failed and missing trials, and show the errors. For a submitted sweep, show its job too."""
    if address or (name and store is None and not _is_stored_here(name) and _was_submitted(name)):
        failed = _print_jobs(name, store, address)
    else:
        failed = _print_trials(name, store or DEFAULT_STORE)
    if failed:
        raise typer.Exit(SOME_FAILED)


def _is_stored_here(name: str) -> bool:
    import storage.store.reader

    return (
        os.path.isdir(DEFAULT_STORE)
        and name in storage.store.reader.Store(DEFAULT_STORE, must_exist=False).manifest.sweeps
    )


def _was_submitted(name: str) -> bool:
    from sweeps.engine.jobs import submitted

    return name in submitted()


def _print_trials(name: str | None, store: str) -> bool:
    from sweeps.cli.printing.summary import print_status
    from sweeps.results import Results

    snapshot = Results(store).snapshot()
    chosen = [snapshot.sweep(each) for each in ([name] if name else snapshot.store.manifest.sweeps)]
    for sweep in chosen:
        print_status(sweep)
    if not chosen:
        print(f"{store} holds no sweep.")
    return any(sweep.trial_counts["failed"] for sweep in chosen)


def _print_jobs(name: str | None, store: str | None, address: str | None) -> bool:
    from cluster.jobs import jobs_at
    from sweeps.engine.jobs import address_of, job_named
    from sweeps.wording import cell

    failed = False
    with jobs_at(address_of(name or "", address)) as jobs:
        latest = jobs.latest()
        if not name and not latest:
            print("The cluster has no job of ours.")
        for sweep, job in ({name: job_named(name, latest)} if name else latest).items():
            print(f"Job {job.id} for {cell(sweep)}: {job.state}. Store: {cell(job.details['store'])}")
            failed |= job.state == "failed"
            try:
                failed |= _print_trials(sweep, store or job.details["store"])
            except InputError:  # the store is on the cluster's disk, or not begun
                print("Its store cannot be read from here yet. The end of its log:")
                print("\n".join(jobs.logs(job).rstrip().splitlines()[-5:]))
    return failed


@app.command()
def check(store: Store = DEFAULT_STORE) -> None:
    """Name any damaged or missing file. The next run computes again what it held."""
    import storage.store.reader

    opened = storage.store.reader.Store(store)
    damaged = opened.damaged_manifests() | opened.damaged_files()
    for name, fault in damaged.items():
        print(f"{name}: {fault}")
    if damaged:
        print(f"Run each sweep again to repair the store: {', '.join(opened.manifest.sweeps)}")
        raise typer.Exit(SOME_FAILED)
    print(f"{plural(len(list(opened.manifest.files())), 'file')} checked, and all are sound.")


@app.command()
def delete(name: Annotated[str, Argument(help="The sweep.")], store: Store = DEFAULT_STORE) -> None:
    """Remove a sweep, and the trials that no other sweep uses."""
    import storage.store.reader
    from storage.store.upkeep import delete_sweep, drop_damaged
    from storage.store.writer import Writer

    storage.store.reader.Store(store).sweep_named(name)
    with Writer(store).writing() as writer:
        before = writer.bytes_used()
        drop_damaged(writer)
        delete_sweep(writer, writer.sweep_named(name))
        print(f"Deleted {name}, which freed {max(before - writer.bytes_used(), 0) / 1e6:,.1f} MB.")
