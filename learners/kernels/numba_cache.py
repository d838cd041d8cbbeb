"""Where Numba keeps compiled functions: ours, and those of a user's learner."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def numba_cache_in(folder: Path | None) -> Iterator[None]:
    """Functions whose caching is enabled meanwhile keep their machine code in this folder, if there is one."""
    import numba

    previous = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder or previous)
    try:
        yield
    finally:
        numba.config.CACHE_DIR = previous
