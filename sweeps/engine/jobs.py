"""A sweep as a detached Ray job. It is packed here, after every check, and unpacked on the cluster's head."""

import json
import pickle
import tempfile
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import urlsplit

from cluster.jobs import Job, jobs_at
from learners.errors import InputError, suggest
from learners.user_cache import cache_folder, cache_path
from storage.store.reader import is_remote
from sweeps._siblings import our_packages
from sweeps.plan.plan import make_plan
from sweeps.plan.reference import reference_keys
from sweeps.spec.spec import Parcel, Spec

SUBMISSION_FILE = "submission.pickle"
ADDRESS_BOOK = "jobs.json"


class Submission(NamedTuple):
    parcel: Parcel
    store: str
    retry_failed: bool


def submit(spec: Spec, address: str, store: str, retry_failed: bool) -> str:
    if not is_remote(store) and not PurePosixPath(store).is_absolute():
        raise InputError(
            f'A job\'s folder is temporary, so "{store}" would be lost. '
            "Give --store an s3:// address, or an absolute path on the cluster's head."
        )
    reference_keys(make_plan(spec))
    with jobs_at(checked_address(address)) as jobs, tempfile.TemporaryDirectory() as folder:
        for name, job in jobs.latest().items():
            if job.is_active and (name == spec.name or job.details["store"] == store):
                raise InputError(f'"{name}" is still {job.state} on {job.details["store"]}. Wait for it, or stop it.')
        Path(folder, SUBMISSION_FILE).write_bytes(pickle.dumps(Submission(spec.parcel(), store, retry_failed)))
        command = f"python -P -m sweeps job {SUBMISSION_FILE}"
        job_id = jobs.submit(spec.name, command, Path(folder), our_packages(), {"store": store})
    if home := cache_folder():
        (home / ADDRESS_BOOK).write_text(json.dumps(submitted() | {spec.name: address}))
    return job_id


def read_submission(path: Path) -> Submission:
    """Reads the file that `submit` uploaded."""
    return pickle.loads(path.read_bytes())


def checked_address(address: str) -> str:
    if "@" in urlsplit(address).netloc:
        raise InputError("A token does not go in the address. Set RAY_AUTH_TOKEN.")
    if not address.startswith(("http://", "https://")):
        raise InputError(f'"{address}" is no address of the Jobs API. Give the dashboard\'s, as in http://head:8265.')
    return address


def submitted() -> dict[str, str]:
    """The address to which each name was last submitted from this account."""
    try:
        return json.loads(cache_path(ADDRESS_BOOK).read_text())
    except (OSError, ValueError):
        return {}


def address_of(name: str, address: str | None) -> str:
    if not (address := address or submitted().get(name)):
        raise InputError(f'"{name}" was not submitted from here. Give --address.')
    return checked_address(address)


def job_named(name: str, latest: dict[str, Job]) -> Job:
    if name not in latest:
        raise InputError(f'The cluster has no job for "{name}". {suggest(name, latest)}')
    return latest[name]
