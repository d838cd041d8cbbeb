"""Which files are the user's, and which belong to Python, to installed packages or to the system."""

import os
import sys
import sysconfig
from functools import cache, lru_cache
from pathlib import Path

from learners.user_cache import cache_path
from sweeps._siblings import our_packages

_INSTALLED = {"site-packages", "dist-packages"}
_SYSTEM = ("/etc", "/proc", "/sys", "/usr/lib", "/usr/share")


def is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


@cache
def _ours() -> list[str]:
    return [*map(str, our_packages()), str(cache_path())]


@cache
def _not_the_users() -> tuple[str, ...]:
    python = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "scripts")]
    python += [os.path.join(prefix, name) for prefix in (sys.prefix, sys.base_prefix) for name in ("lib", "share")]
    folders = [*_SYSTEM, *python, str(cache_path().parent)]
    return (*folders, *map(os.path.realpath, folders))


@lru_cache(maxsize=256)
def _is_installation(folder: str) -> bool:
    """Whether pip has installed into this folder of the import path, as its --target does."""
    return next(Path(folder).glob("*.dist-info/RECORD"), None) is not None


def is_users(path: str, project: str = os.sep) -> bool:
    """Takes absolute paths. A folder that the project itself lies in rules nothing out."""
    if not _INSTALLED.isdisjoint(path.split(os.sep)):
        return False
    if any(is_under(path, package) for package in _ours()):
        return False
    installations = (folder for folder in sys.path if folder and is_under(path, folder) and _is_installation(folder))
    return not any(
        is_under(path, folder) and not is_under(project, folder) for folder in (*_not_the_users(), *installations)
    )
