"""Which files are the user's, and which belong to Python, to installed packages or to the system."""

import os
import sys
import sysconfig
from functools import cache, lru_cache
from pathlib import Path

from learners.user_cache import cache_path
from sweeps._siblings import our_packages

_INSTALLED = {"site-packages", "dist-packages"}
_SYSTEM = ("/dev", "/etc", "/proc", "/run", "/sys", "/usr/lib", "/usr/share")


def is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


@cache
def _not_the_users() -> tuple[str, ...]:
    python = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "scripts")]
    python += [os.path.join(prefix, name) for prefix in (sys.prefix, sys.base_prefix) for name in ("lib", "share")]
    ours = map(str, our_packages())
    folders = [*_SYSTEM, *python, *ours, str(cache_path().parent)]
    return (*folders, *map(os.path.realpath, folders))


@lru_cache(maxsize=256)
def _is_installation(folder: str) -> bool:
    """Whether pip has installed into this folder of the import path, as its --target does."""
    return next(Path(folder).glob("*.dist-info/RECORD"), None) is not None


def is_users(path: str) -> bool:
    """`path` is absolute."""
    if not _INSTALLED.isdisjoint(path.split(os.sep)) or any(is_under(path, each) for each in _not_the_users()):
        return False
    return not any(is_under(path, folder) and _is_installation(folder) for folder in sys.path if folder)
