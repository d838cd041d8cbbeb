"""Detached runs, over Ray's Jobs API. A job is found again by its label."""

import logging
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from ipaddress import ip_address
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from cluster.connect import runtime_environment
from cluster.driver import ray_environment, token_variables
from cluster.events import ClusterError

LABEL = "acquisition-sweeps"
STOP_SECONDS = 30


class Job(NamedTuple):
    id: str
    state: str  # pending, running, succeeded, failed or stopped
    exit_status: int | None
    details: Mapping[str, str]

    @property
    def is_active(self) -> bool:
        return self.state in ("pending", "running")


class Jobs:
    def __init__(self, client: Any) -> None:
        self._client = client

    def submit(self, label: str, command: str, folder: Path, packages: Sequence[Path], details: dict[str, str]) -> str:
        """Nothing is uploaded but the folder and the packages."""
        return self._client.submit_job(
            entrypoint=command,
            submission_id=f"sweeps-{uuid.uuid4().hex[:12]}",
            runtime_env=runtime_environment(packages) | {"working_dir": str(folder)},
            metadata=details | {LABEL: label},
        )

    def latest(self) -> dict[str, Job]:
        """The most recent job with each label."""
        submitted = [job for job in self._client.list_jobs() if job.submission_id and LABEL in (job.metadata or {})]
        return {
            job.metadata[LABEL]: Job(job.submission_id, job.status.value.lower(), job.driver_exit_code, job.metadata)
            for job in sorted(submitted, key=lambda job: job.start_time or 0)
        }

    def logs(self, job: Job) -> str:
        return self._client.get_job_logs(job.id) or self._client.get_job_info(job.id).message or ""

    def stop(self, job: Job) -> None:
        self._client.stop_job(job.id)
        deadline = time.monotonic() + STOP_SECONDS
        while not self._client.get_job_status(job.id).is_terminal():
            if time.monotonic() > deadline:
                raise ClusterError(f"Job {job.id} was told to stop and has not yet. Ask for its status again.")
            time.sleep(0.2)


def _proxy_variables(address: str) -> dict[str, str]:
    """Keeps a loopback address, such as a tunnel's, from a web proxy, to which it would mean the proxy's machine."""
    host = urlsplit(address).hostname or ""
    try:
        is_loopback = ip_address(host).is_loopback
    except ValueError:
        is_loopback = host == "localhost"
    return {"no_proxy": "*"} if is_loopback else {}


@contextmanager
def jobs_at(address: str) -> Iterator[Jobs]:
    """The jobs of the cluster whose dashboard is at this address, as in http://head:8265, and of no other."""
    with ray_environment(token_variables() | _proxy_variables(address)):
        from ray.exceptions import AuthenticationError

        try:
            from ray.job_submission import JobSubmissionClient

            logging.getLogger("ray").setLevel(logging.ERROR)
            yield Jobs(JobSubmissionClient(address))
        except ClusterError:
            raise
        except AuthenticationError as error:
            raise ClusterError(f"{address} refused the token. Set RAY_AUTH_TOKEN to the cluster's.") from error
        except (ImportError, OSError, RuntimeError) as error:
            cause = str(error).strip().splitlines()[0]
            if "ray[default]" in str(error) or isinstance(error, ImportError):
                cause = "the Jobs API needs this package's `cluster` extra. Install that"
            raise ClusterError(f"Cannot use the Ray Jobs API at {address}: {cause}") from error
