"""Joining and leaving Ray as a driver, whether the cluster is private or not."""

import atexit
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

SHUTDOWN_SECONDS = 10
_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Under `uv run`, Ray would upload the working directory.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # Ray ends a driver that has lost its head for this long. The pool notices first, and says so.
    "RAY_gcs_rpc_server_reconnect_timeout_s": "120",
}
# Ray prefers these to the address that it is given.
_OTHER_ADDRESSES = ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS")


@contextmanager
def ray_environment(variables: dict[str, str], hidden: Iterable[str] = ()) -> Iterator[None]:
    """Sets and hides variables for Ray, even where it has been imported and has read them already."""
    try:
        with patch.dict(os.environ, _QUIET | variables):
            for name in (*_OTHER_ADDRESSES, *hidden):
                os.environ.pop(name, None)
            with _signals_postponed():
                from ray._private import ray_constants

            _reread_environment()
            with patch.multiple(
                ray_constants,
                ENABLE_RAY_CLUSTER=os.environ.get("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER") != "0",
                RAY_ENABLE_UV_RUN_RUNTIME_ENV=False,
                RAY_DISABLE_FAILURE_SIGNAL_HANDLER=True,  # it takes SIGTERM for a crash, and aborts the driver
            ):
                yield
    finally:
        if "ray" in sys.modules:  # an interrupted import must not begin again
            _reread_environment()


def _reread_environment() -> None:
    from ray._raylet import AuthenticationTokenLoader, Config  # type: ignore[attr-defined]

    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()


def token_variables() -> dict[str, str]:
    """The variables that make Ray use a token, which it ignores unless it is also told to use one."""
    is_given = {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"} & os.environ.keys()
    return {"RAY_AUTH_MODE": "token"} if is_given and "RAY_AUTH_MODE" not in os.environ else {}


class _FixedPath(list[str]):
    """Ray adds the working directory and the script's to the workers' path, where a storage.py would shadow ours."""

    def extend(self, _: Any) -> None:
        pass


def join(shares_disk: bool, **options: Any) -> None:
    """Calls `ray.init`. Workers that share this disk import our packages from where the driver did."""
    import ray
    from ray.job_config import JobConfig

    root = Path(__file__).parents[1]
    worker_path = _FixedPath()
    if shares_disk and root.name != "site-packages":
        worker_path.append(str(root))
    config = JobConfig()
    config._py_driver_sys_path = worker_path
    # Ray would replace the program's handler of SIGTERM with one that exits without a word.
    with _signals_postponed(), patch("ray._private.utils.set_sigterm_handler"):
        ray.init(job_config=config, log_to_driver=False, logging_level=logging.ERROR, **options)


@contextmanager
def _signals_postponed() -> Iterator[None]:
    """Holds a first Ctrl-C or SIGTERM back until the end of the block. A second one acts at once.

    Ray's import can swallow the exception that a handler raises, and a half-started Ray crashes at exit.
    """
    handlers: dict[int, Any] = {}
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            if callable(handler := signal.getsignal(number)):
                handlers[number] = handler
    received = []

    def restore_handlers() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)

    def postpone(number: int, _: object) -> None:
        received.append(number)
        restore_handlers()

    try:
        for handled in handlers:
            signal.signal(handled, postpone)
        yield
    finally:
        restore_handlers()
        if received:
            signal.raise_signal(received[0])


def leave() -> None:
    """Shuts Ray down within a time limit, since its shutdown waits on a head that may be dead."""
    import ray

    thread = threading.Thread(target=ray.shutdown, daemon=True)
    thread.start()
    thread.join(SHUTDOWN_SECONDS)
    if thread.is_alive():
        atexit.register(os._exit, 3)  # before Ray's own hook, which would wait again
