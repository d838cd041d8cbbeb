"""A pool on a private Ray or on an existing cluster."""

import os
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from cluster.driver import join, leave, ray_environment, token_variables
from cluster.events import ClusterError, Pool
from cluster.private import ONE_THREAD, private_ray

CONNECT_SECONDS = 10
AUTO = "auto"


@contextmanager
def ray_pool(cpus: int | None, address: str | None, packages: Sequence[Path]) -> Iterator[Pool]:
    """A pool on the cluster at the address, whose workers are sent the packages, or else on a private Ray."""
    connection: AbstractContextManager[None]
    if has_joined():
        _check_joined(address)
        connection = nullcontext()  # the caller's own, and theirs to close
    elif address:
        connection = _existing_ray(address, packages)
    else:
        connection = private_ray(cpus)
    with connection:
        from cluster.pool import RayPool

        with closing(RayPool()) as pool:
            yield pool


def has_joined() -> bool:
    """Whether this process is in a Ray cluster already. Asking does not import Ray."""
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


def runtime_environment(packages: Sequence[Path]) -> dict[str, Any]:
    return {
        "py_modules": [str(package) for package in packages],
        "excludes": ["__pycache__"],
        "env_vars": ONE_THREAD,
    }


@contextmanager
def _existing_ray(address: str, packages: Sequence[Path]) -> Iterator[None]:
    if address == AUTO:
        address = os.environ.get("RAY_ADDRESS") or AUTO  # this is how Ray tells a job its cluster
    if address != AUTO:
        _check_answers(address)
    is_job = "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ  # it has its packages already
    with ray_environment(token_variables()):
        try:
            try:
                join(shares_disk=False, address=address, runtime_env=None if is_job else runtime_environment(packages))
            except Exception as error:
                raise ClusterError(
                    f"Cannot join the Ray cluster at {address}: {str(error).strip()}\n"
                    "Run this on one of its nodes, with its Ray and Python versions and its RAY_AUTH_TOKEN."
                ) from error
            yield
        finally:
            leave()


def _check_joined(address: str | None) -> None:
    """Refuses an address other than that of the cluster which this process has joined already."""
    import ray

    joined = ray.get_runtime_context().gcs_address
    if address and address not in (AUTO, joined):
        raise ClusterError(
            f"This process has joined the Ray cluster at {joined}, not {address}. "
            "Call ray.shutdown() first, or give no address."
        )


def _check_answers(address: str) -> None:
    """Fails at once where Ray would try for minutes, or would take "local" as an order to start an open cluster."""
    host, _, port = address.rpartition(":")
    if not port.isdecimal() or "://" in host:
        raise ClusterError(f'"{address}" is no address of a Ray cluster. Give its head\'s, as in head:6379.')
    try:
        socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS).close()
    except (OSError, OverflowError, UnicodeError) as error:
        raise ClusterError(f"Nothing answers at {address}: {error}. Check that the cluster is up.") from error
