"""The versions of the software in this process."""

import json
import platform
import sys
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.metadata import PackageNotFoundError, version

from sweeps._version import __version__
from sweeps.models.own.code import UserCode

PACKAGES = ("duckdb", "morfessor", "numba", "numpy", "pyarrow", "ray", "scipy")


@cache
def versions() -> dict[str, str]:
    return {"acquisition-sweeps": __version__, "python": platform.python_version()} | {
        name: found for name in PACKAGES if (found := _installed_version(name))
    }


def versions_json(codes: Iterable[UserCode]) -> str:
    """Returns the versions as JSON, with those of the libraries that these learners import."""
    loaded = {name for code in codes for name in code.mentions.libraries if name in sys.modules}
    return _with_libraries(frozenset(loaded - sys.stdlib_module_names - {"sweeps"}))


@lru_cache(maxsize=64)
def _with_libraries(modules: frozenset[str]) -> str:
    # A distribution may have another name than its module, as scikit-learn has.
    found = {name: _installed_version(name) or getattr(sys.modules[name], "__version__", None) for name in modules}
    return json.dumps(versions() | {name: str(number) for name, number in sorted(found.items()) if number})


def _installed_version(name: str) -> str | None:
    try:
        return version(name)
    except PackageNotFoundError:
        return None
