"""Decorators that hand functions to Numba on first use, so that reading a learner's parameters is quick.

Compiled code cannot allocate: its caller in Python does. That frees it from reference counting, which
would cost more than the arithmetic wherever a named tuple of arrays is passed on.
"""

import hashlib
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

import learners
from learners.kernels.numba_cache import numba_cache_in
from learners.user_cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compiles a function that Python calls. Its machine code is cached on disk."""
    return cast(Function, _Deferred(function, cached=True))


def subroutine(function: Function) -> Function:
    """Compiles a function that kernels call."""
    return cast(Function, _Deferred(function))


def inlined(function: Function) -> Function:
    """Compiles a small subroutine into its callers, for inner loops."""
    return cast(Function, _Deferred(function, forceinline=True))


class _Deferred:
    def __init__(self, function: Callable[..., Any], cached: bool = False, **options: Any) -> None:
        self._function = function
        self._cached = cached
        self._options = options
        self.__doc__ = function.__doc__

    @cached_property
    def _compiled(self) -> Any:
        import numba

        compiled = numba.njit(nogil=True, error_model="numpy", _nrt=False, **self._options)(self._function)
        folder = _kernel_folder() if self._cached else None
        if folder:
            with numba_cache_in(folder):
                compiled.enable_caching()
        return compiled

    def __call__(self, *arguments: Any) -> Any:
        return self._compiled(*arguments)

    @property
    def _numba_type_(self) -> Any:
        """Tells Numba the type of this object when another kernel names it."""
        return self._compiled._numba_type_


@cache
def _kernel_folder() -> Path | None:
    """The folder is named by all our sources, since Numba itself misses a change to a callee in another file."""
    return cache_folder("kernels", source_digest(Path(learners.__path__[0])))


def source_digest(package: Path) -> str:
    sources = sorted(package.rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]
