"""Commands for a sweep that runs detached on a cluster."""

from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from typer import Argument, Option

from sweeps.cli.options import Dashboard, RetryFailed, Spec

app = typer.Typer()
JobName = Annotated[str, Argument(metavar="NAME", help="The sweep.")]


@app.command()
def submit(
    spec: Spec,
    address: Annotated[str, Option(help="The cluster's dashboard, as in http://head:8265.")],
    store: Annotated[str, Option(help="An s3:// address, or an absolute path on the cluster's head.")],
    retry_failed: RetryFailed = False,
) -> None:
    """Start a run as a Ray job, which goes on without this machine. Submitting again resumes."""
    from shlex import quote

    from sweeps.engine import jobs
    from sweeps.spec.spec import load_spec

    loaded = load_spec(spec)
    job_id = jobs.submit(loaded, address, store, retry_failed)
    print(f"Submitted {loaded.name} as job {job_id}. Follow it with: sweeps status {quote(loaded.name)}")


@app.command()
def logs(name: JobName, address: Dashboard = None) -> None:
    """Show what a submitted sweep has printed."""
    from cluster.jobs import jobs_at
    from sweeps.engine.jobs import address_of, job_named

    with jobs_at(address_of(name, address)) as jobs:
        print(jobs.logs(job_named(name, jobs.latest())).rstrip())


@app.command()
def stop(name: JobName, address: Dashboard = None) -> None:
    """Stop a submitted sweep. What it has computed stays stored."""
    from cluster.jobs import jobs_at
    from sweeps.engine.jobs import address_of, job_named

    with jobs_at(address_of(name, address)) as jobs:
        if (job := job_named(name, jobs.latest())).is_active:
            jobs.stop(job)
    print(f"Stopped {name}. Submit it again to resume." if job.is_active else f"{name} is not running: {job.state}.")


@app.command(hidden=True)
def job(submission: Path) -> None:
    """What a submitted job runs on the cluster."""
    from sweeps.cli.running import run_and_print
    from sweeps.engine.jobs import read_submission
    from sweeps.engine.pools import Options

    parcel, store, retry_failed = read_submission(submission)
    with TemporaryDirectory() as folder, chdir(folder):  # Ray may delete the job's own folder while it runs
        run_and_print(parcel.opened(), store, Options(address="auto", retry_failed=retry_failed))
