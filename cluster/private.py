"""Starts a Ray that listens on loopback only, needs a token and contacts nothing outside."""

import logging
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from unittest.mock import patch

from cluster.events import ClusterError

MAX_FOLDER_BYTES = 43  # Ray's socket names must fit below it
START_ATTEMPTS = 3
OBJECT_STORE_BYTES = 2_000_000_000

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Under `uv run`, Ray would upload the working directory.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
_PRIVATE = {
    # The only switch that keeps Ray off the machine's outward address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
    # Ray supplies the parallelism.
    "NUMBA_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


def usable_cpus() -> int:
    """Ray's own count ignores CPU affinity, and so a scheduler's share of a node."""
    from ray._private.utils import get_num_cpus

    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(allowed, get_num_cpus(override_docker_cpu_warning=True)))


@contextmanager
def private_ray(cpus: int | None) -> Iterator[None]:
    folder = tempfile.mkdtemp(prefix="sweeps-")
    if len(os.fsencode(folder)) > MAX_FOLDER_BYTES:
        os.rmdir(folder)
        folder = tempfile.mkdtemp(prefix="sweeps-", dir="/tmp")
    try:
        with ray_environment(_PRIVATE):
            import ray

            try:
                _start(cpus or usable_cpus(), folder)
                yield
            finally:
                ray.shutdown()
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def ray_environment(variables: dict[str, str]) -> Iterator[None]:
    """Sets variables for Ray, even where it has been imported and has read them already."""
    with patch.dict(os.environ, QUIET | variables):
        from ray._private import ray_constants
        from ray._raylet import AuthenticationTokenLoader, Config  # type: ignore[attr-defined]

        def reread() -> None:
            Config.initialize("")
            AuthenticationTokenLoader.instance().reset_cache()

        reread()
        with patch.multiple(
            ray_constants,
            ENABLE_RAY_CLUSTER=os.environ.get("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER") != "0",
            RAY_ENABLE_UV_RUN_RUNTIME_ENV=False,
        ):
            yield
    reread()


def _start(cpus: int, folder: str) -> None:
    import ray
    from ray._private.node import Node

    def skip(*_: object, **__: object) -> None:
        return None

    # The API server queries cloud metadata addresses, even with statistics and the dashboard off.
    # The two monitors serve autoscaling and log forwarding, and would only slow the start.
    without_extras = patch.multiple(Node, start_api_server=skip, start_monitor=skip, start_log_monitor=skip)
    # Ray puts the working directory on the workers' import path, where a storage.py would shadow ours.
    with without_extras, chdir(folder):
        for attempt in range(1, START_ATTEMPTS + 1):
            try:
                ray.init(
                    address="local",  # or it may join a stranger's cluster
                    num_cpus=cpus,
                    num_gpus=0,
                    object_store_memory=OBJECT_STORE_BYTES,
                    include_dashboard=False,
                    log_to_driver=False,
                    logging_level=logging.ERROR,
                    _temp_dir=folder,
                )
                return
            except Exception as error:  # Ray raises a bare Exception when a loaded machine times out
                ray.shutdown()
                if attempt == START_ATTEMPTS:
                    raise ClusterError(f"Ray did not start: {error}. Try again, or use --inline.") from error
