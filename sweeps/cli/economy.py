"""Savings at the start and the end of a command that runs no user's code."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

ALLOCATIONS_PER_COLLECTION = 20_000  # at Python's 700, a fifth of the time of imports goes to looking for garbage


class _NoPandas:
    """Arrow imports pandas, where it is installed, only to ask whether a list is a data frame."""

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


@contextmanager
def only_our_code() -> Iterator[None]:
    """Saves a quarter of a second at each end, in ways that a user's learner might notice."""
    gc.set_threshold(10 * ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)  # Python would otherwise search all that it has imported for garbage
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
