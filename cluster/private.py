"""Starts a Ray that listens on loopback only, needs a token and contacts nothing outside."""

import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil

from cluster.driver import join, leave, ray_environment
from cluster.events import ClusterError
from cluster.threads import allowed_cpus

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
    # Each worker would leave the janitor's process group for one of its own.
    "RAY_process_group_cleanup_enabled": "0",
}
# Meant for the user's own cluster, these would send a private Ray's state, objects or traffic elsewhere.
_OF_OTHER_CLUSTERS = (
    "RAY_REDIS_ADDRESS",
    "RAY_gcs_storage",
    "RAY_gcs_storage_path",
    "RAY_object_spilling_config",
    "RAY_grpc_enable_http_proxy",
    "RAY_DASHBOARD_AGGREGATOR_AGENT_EVENTS_EXPORT_ADDR",
    "RAY_JOB_CONFIG_JSON_ENV_VAR",
    "RAY_RUNTIME_ENV_HOOK",
)


def usable_cpus() -> int:
    """The CPUs that this process may use. Ray's own count ignores affinity, and so a scheduler's share of a node."""
    from ray._private.utils import get_num_cpus

    return max(1, min(allowed_cpus(), get_num_cpus(override_docker_cpu_warning=True)))


@contextmanager
def private_ray(cpus: int | None) -> Iterator[None]:
    folder = _temporary_folder()
    janitor = subprocess.Popen(
        [sys.executable, "-P", Path(__file__).with_name("janitor.py"), folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,  # a new one, out of the way of Ctrl-C
    )
    with janitor, ray_environment(_PRIVATE | ONE_THREAD, hidden=_OF_OTHER_CLUSTERS):
        try:
            with _spawning_into(janitor.pid):
                _start(cpus or usable_cpus(), folder)
            yield
        finally:
            leave()


def _temporary_folder() -> str:
    """On Windows any length will do, since Ray has no socket files there."""
    folder = tempfile.mkdtemp(prefix="sweeps-")
    if sys.platform != "win32" and len(os.fsencode(folder)) > MAX_FOLDER_BYTES:
        with suppress(OSError):  # without a writable /tmp, Ray says that the name is too long
            folder, too_long = tempfile.mkdtemp(prefix="sweeps-", dir="/tmp"), folder
            os.rmdir(too_long)
    return folder


@contextmanager
def _spawning_into(process_group: int) -> Iterator[None]:
    """Makes Ray start its processes in this group, to which all that they start then belongs too.

    A new process joins the group before it closes its copy of the janitor's input. So there is no moment at which
    the janitor could find its input closed and miss a process.
    """
    if sys.platform == "win32":  # it has no process groups
        yield
        return
    from ray._private import services

    popen = services.ConsolePopen

    def spawn(command: list[str], stdin: int | None = None, **options: Any) -> subprocess.Popen[bytes]:
        # Reading from the terminal would suspend the whole group, as it is in the background.
        return popen(command, stdin=stdin or subprocess.DEVNULL, process_group=process_group, **options)

    with patch.object(services, "ConsolePopen", spawn):
        yield


def _start(cpus: int, folder: str) -> None:
    from ray._private.node import Node

    def skip(*_: object, **__: object) -> None:
        return None

    # The API server queries cloud metadata addresses, even with statistics and the dashboard off.
    # The two monitors serve autoscaling and log forwarding, and would only slow the start.
    # The reaper, which macOS gets, would do the janitor's work by killing the driver's whole process group.
    without_extras = patch.multiple(
        Node, start_api_server=skip, start_monitor=skip, start_log_monitor=skip, start_reaper_process=skip
    )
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
