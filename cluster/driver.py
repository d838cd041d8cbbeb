"""Joining and leaving Ray as a driver, whether the cluster is private or not."""

import logging
import os
import signal
import threading
from collections.abc import Iterator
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


@contextmanager
def ray_environment(variables: dict[str, str]) -> Iterator[None]:
    """Sets variables for Ray, even where it has been imported and has read them already."""
    with patch.dict(os.environ, _QUIET | variables):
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


def token_variables() -> dict[str, str]:
    """Ray ignores a token unless it is also told to use one."""
    is_given = {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"} & os.environ.keys()
    return {"RAY_AUTH_MODE": "token"} if is_given and "RAY_AUTH_MODE" not in os.environ else {}


class _FixedPath(list[str]):
    """Ray adds the working directory and the script's to the workers' path, where a storage.py would shadow ours."""

    def extend(self, _: Any) -> None:
        pass


def join(shares_disk: bool, **options: Any) -> None:
    import ray
    from ray.job_config import JobConfig

    config, root = JobConfig(), Path(__file__).parents[1]
    config._py_driver_sys_path = _FixedPath([str(root)] * (shares_disk and root.name != "site-packages"))
    handler = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(job_config=config, log_to_driver=False, logging_level=logging.ERROR, **options)
    finally:
        if threading.current_thread() is threading.main_thread() and callable(handler):
            signal.signal(signal.SIGTERM, handler)  # Ray replaces it with one that exits without a word


def leave() -> None:
    """Ray's shutdown waits on a head that may be dead."""
    import atexit

    import ray

    thread = threading.Thread(target=ray.shutdown, daemon=True)
    thread.start()
    thread.join(SHUTDOWN_SECONDS)
    if thread.is_alive():
        atexit.register(os._exit, 3)  # before Ray's own hook, which would wait again
