"""Decorators that hand functions to Numba on first use, so that reading a learner's parameters is quick.

Compiled code cannot allocate: its caller in Python does. That frees it from reference counting, which
would cost more than the arithmetic wherever a named tuple of arrays is passed on.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, TypeVar, cast

from learners.kernels.numba_cache import load_or_compile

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

    def _dispatcher(self, **more: Any) -> Any:
        import numba

        return numba.njit(nogil=True, error_model="numpy", _nrt=False, **self._options, **more)(self._function)

    @cached_property
    def _compiled(self) -> Any:
        import numba

        compiled = self._dispatcher()
        if self._cached and not numba.config.DISABLE_JIT:
            compiled._compiler.compile = partial(load_or_compile, compiled, compiled._compiler.compile)
            # It would search every installed package for extensions of Numba, which a real compilation does anyway.
            compiled._compilation_chain_init_hook = lambda: None
        return compiled

    def __call__(self, *arguments: Any) -> Any:
        return self._compiled(*arguments)

    @cached_property
    def _callee(self) -> Any:
        """Without the code that unpacks Python's arguments, which takes longer to compile than most subroutines."""
        return self._compiled if self._cached else self._dispatcher(no_cpython_wrapper=True, no_cfunc_wrapper=True)

    @property
    def _numba_type_(self) -> Any:
        """Tells Numba the type of this object when another kernel names it."""
        return self._callee._numba_type_
