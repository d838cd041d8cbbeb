"""Where Numba keeps the compiled functions of a user's learner."""

from collections.abc import Iterator
from contextlib import contextmanager

from learners.user_cache import cache_folder


@contextmanager
def numba_cache_named(digest: str) -> Iterator[None]:
    """Numba's own cache would run stale code after a callee in another file, or a table in a global, has changed."""
    import numba

    previous = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(cache_folder("kernels", digest) or previous)
    try:
        yield
    finally:
        numba.config.CACHE_DIR = previous
