"""Commands that look after a store."""

import os
from contextlib import suppress
from datetime import datetime
from shlex import quote
from typing import Annotated

import typer
from typer import Argument, Option

from learners.errors import InputError
from sweeps import DEFAULT_STORE
from sweeps.cli.options import SOME_FAILED, Dashboard, Name, Store
from sweeps.wording import cell, listed, plural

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


def _command(arguments: str, store: str) -> str:
    """A command that acts on this store when it is pasted."""
    return f"sweeps {arguments}" if store == DEFAULT_STORE else f"sweeps {arguments} --store {quote(store)}"


def _is_stored_here(name: str) -> bool:
    from storage.store import reader

    return os.path.isdir(DEFAULT_STORE) and name in reader.Store(DEFAULT_STORE, must_exist=False).manifest.sweeps


def _was_submitted(name: str) -> bool:
    from sweeps.engine.jobs import submitted

    return name in submitted()


def _print_trials(name: str | None, store: str) -> bool:
    from sweeps.cli.printing.summary import print_status
    from sweeps.results import Results

    snapshot = Results(store).snapshot()
    chosen = [snapshot.sweep(name)] if name else snapshot.sound_sweeps()
    for sweep in chosen:
        print_status(sweep)
    harmed = [] if name else list(snapshot.harmed.values())
    for error in harmed:
        print(cell(error))
    if not chosen and not harmed:
        print(f"{store} holds no sweep.")
    return bool(harmed) or any(sweep.trial_counts["failed"] for sweep in chosen)


def _print_jobs(name: str | None, store: str | None, address: str | None) -> bool:
    from cluster.jobs import jobs_at
    from sweeps.engine.jobs import address_of, job_named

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
def check(
    store: Store = DEFAULT_STORE,
    repair: Annotated[bool, Option("--repair", help="Rebuild a lost or outdated manifest from the files.")] = False,
) -> None:
    """Name any file that is damaged, missing or not listed. The next run computes again what was lost."""
    from storage.store import reader
    from storage.upkeep.damage import harmed_sweeps
    from storage.upkeep.unlisted import Unlisted

    if repair:
        _repair(store)
    try:
        opened = reader.Store(store)
    except reader.NoManifest as error:
        print(error)
        raise typer.Exit(SOME_FAILED) from error
    unlisted = Unlisted(opened)
    manifests, files = opened.faulty_manifests(), opened.damaged_files()
    for name, fault in (manifests | files).items():
        print(f"{name}: {fault}")
    is_outdated = bool(unlisted.segments() or list(unlisted.sweeps()))
    if is_outdated:
        print(f"{plural(len(unlisted.names), 'file')} of results that the manifest does not list.")
    if manifests or is_outdated:
        print(f"To rebuild the manifest, run: {_command('check --repair', store)}")
    if harmed := harmed_sweeps(opened, files):
        print(cell(f"To compute again what was lost, run the spec of {listed(list(harmed))}."))
    elif files:
        print(f"No sweep needs what they held. To forget them, run: {_command('check --repair', store)}")
    if manifests or files or is_outdated or harmed:
        raise typer.Exit(SOME_FAILED)
    print(f"{plural(len(opened.manifest.kept_files()), 'file')} checked, and all are sound.")
    if unlisted.names:
        print(f"Left in place, though they add no whole result: {plural(len(unlisted.names), 'other file')} in data/.")


def _repair(store: str) -> None:
    from storage.store import reader
    from storage.upkeep.repair import repair

    with suppress(reader.NoManifest):
        reader.Store(store)  # a repair must not make a store of a mistyped name
    mended, names = repair(store)
    for name in mended.damaged:
        print(f"Gave up {name}, which was damaged or missing.")
    if mended.recovered_files:
        print(f"Recovered {plural(mended.recovered_files, 'file')} of results.")
    if names:
        print(cell(f"Recovered {'the sweep' if len(names) == 1 else 'the sweeps'} {listed(names)}."))
    sweeps = reader.Store(store).manifest.sweeps
    if unfinished := [name for name, record in sweeps.items() if record.finished is None]:
        print(cell(f"Unfinished, until its spec is run again: {listed(unfinished)}."))
    if not sweeps and mended.recovered_files:
        print("No file says which sweeps there were. Run each spec again, and it will find its results.")


@app.command()
def delete(name: Annotated[str, Argument(help="The sweep.")], store: Store = DEFAULT_STORE) -> None:
    """Remove a sweep, and the trials that no other sweep uses."""
    from storage.store import reader
    from storage.store.writer import Writer
    from storage.upkeep.deletion import delete_sweep
    from storage.upkeep.history import earlier_sweeps

    if not earlier_sweeps(opened := reader.Store(store), name):
        opened.sweep_named(name)
    with Writer(store).writing() as writer:
        before = writer.bytes_used()
        delete_sweep(writer, name)
        print(cell(f"Deleted {name}, which freed {max(before - writer.bytes_used(), 0) / 1e6:,.1f} MB."))
        if earlier_sweeps(writer, name):
            restoring, deleting = (_command(f"{verb} {quote(name)}", store) for verb in ("restore", "delete"))
            print(cell(f"An unrelated sweep had this name before. `{restoring}` brings it back."))
            print(cell(f"`{deleting}` removes that too."))


@app.command()
def history(
    name: Annotated[str | None, Argument(help="Default: every sweep.")] = None, store: Store = DEFAULT_STORE
) -> None:
    """List the earlier sweeps that a spec of the same name has replaced."""
    from storage.store import reader
    from storage.upkeep.history import earlier_sweeps, record_of
    from sweeps.cli.printing.tables import print_table

    opened, rows = reader.Store(store), []
    for each in [name] if name else sorted({earlier.name for earlier in opened.manifest.earlier}):
        for back, earlier in enumerate(earlier_sweeps(opened, each), 1):
            record = record_of(opened, earlier)
            corpora = ", ".join(dict.fromkeys(corpus["name"] for corpus in record.corpora))
            started = f"{datetime.fromtimestamp(record.started):%Y-%m-%d %H:%M:%S}"
            rows.append((each, back, started, ", ".join(record.learners), corpora))
    if rows:
        print_table(["sweep", "back", "started", "learners", "corpora"], rows)
    else:
        print(cell(f"Nothing has replaced {opened.sweep_named(name) if name else 'a sweep here'}."))


@app.command()
def restore(
    name: Annotated[str, Argument(help="The sweep.")],
    back: Annotated[int, Option(min=1, help="Which earlier one, as `sweeps history` numbers them.")] = 1,
    new_name: Annotated[str | None, Option("--as", help="Give it this name, and keep the present one too.")] = None,
    store: Store = DEFAULT_STORE,
) -> None:
    """Bring back what a name meant before another spec replaced it. Nothing is computed, and nothing lost."""
    from storage.store import reader
    from storage.store.writer import Writer
    from storage.upkeep import history, repair
    from sweeps.validation import normal_text

    reader.Store(store)  # it must exist
    new_name = name if new_name is None else normal_text(new_name)
    with Writer(store).writing() as writer:
        repair.mend(writer)
        history.restore(writer, name, back, new_name)
    print(cell(f"Restored the earlier {name} as {new_name}."))
