"""Starts a Ray that listens on loopback only, needs a token and contacts nothing outside."""

import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import psutil

from cluster.driver import join, leave, ray_environment
from cluster.events import ClusterError

MAX_FOLDER_BYTES = 43  # Ray's socket names must fit below it
START_ATTEMPTS = 3
OBJECT_STORE_BYTES = 2_000_000_000

ONE_THREAD = {"NUMBA_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # Ray supplies the parallelism
_PRIVATE = {
    # The only switch that keeps Ray off the machine's outward address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
    # Metrics would be served without a token.
    "RAY_enable_metrics_collection": "0",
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
    janitor = subprocess.Popen(
        [sys.executable, "-P", Path(__file__).with_name("janitor.py"), folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # out of the way of Ctrl-C
    )
    with janitor, ray_environment(_PRIVATE | ONE_THREAD):
        try:
            _start(cpus or usable_cpus(), folder)
            assert janitor.stdin
            janitor.stdin.write("".join(f"{pid}\n" for pid in _ray_processes()).encode())
            janitor.stdin.flush()
            yield
        finally:
            leave()


def _ray_processes() -> Iterator[int]:
    from ray._private.worker import global_worker

    for infos in global_worker.node.all_processes.values():
        for info in infos:
            yield info.process.pid
            with suppress(psutil.Error):
                yield from (child.pid for child in psutil.Process(info.process.pid).children(recursive=True))


def _start(cpus: int, folder: str) -> None:
    from ray._private.node import Node

    def skip(*_: object, **__: object) -> None:
        return None

    # The API server queries cloud metadata addresses, even with statistics and the dashboard off.
    # The two monitors serve autoscaling and log forwarding, and would only slow the start.
    without_extras = patch.multiple(Node, start_api_server=skip, start_monitor=skip, start_log_monitor=skip)
    # Where ray[default] is installed, the node's agent would otherwise load its web server and reporters.
    minimal = patch("ray._private.utils.get_dashboard_dependency_error", return_value=ImportError())
    with without_extras, minimal:
        for attempt in range(1, START_ATTEMPTS + 1):
            try:
                join(
                    shares_disk=True,
                    address="local",  # or it may join a stranger's cluster
                    num_cpus=cpus,
                    num_gpus=0,
                    object_store_memory=min(OBJECT_STORE_BYTES, psutil.virtual_memory().total // 4),
                    include_dashboard=False,
                    _temp_dir=folder,
                )
                return
            except Exception as error:  # Ray raises a bare Exception when a loaded machine times out
                leave()
                if attempt == START_ATTEMPTS:
                    raise ClusterError(f"Ray did not start: {error}. Try again, or use --inline.") from error
