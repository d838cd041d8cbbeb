"""What a pool is given, what it reports as it works, and what stops it."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol


class ClusterError(RuntimeError):
    """The cluster cannot go on. The message says why."""


class Batch(NamedTuple):
    units: Sequence[Any]
    seconds: float  # expected


class Done(NamedTuple):
    units: Sequence[Any]
    result: Any
    seconds: float  # on the worker


class Lost(NamedTuple):
    """One unit that took its worker down each time it was tried."""

    unit: Any
    reason: str


class Waiting(NamedTuple):
    """Nothing has finished for a moment."""

    reason: str | None = None


Event = Done | Lost | Waiting
Task = Callable[[Any, Sequence[Any]], Any]
"""A function of the shared data and a batch of units."""


def timed(task: Task, shared: Any, units: Sequence[Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return task(shared, units), time.perf_counter() - started


class Pool(Protocol):
    @property
    def cpus(self) -> int: ...

    def map(self, task: Task, shared: Any, batches: Iterator[Batch]) -> Iterator[Event]:
        """Reports every unit exactly once, as done or lost. Batches are drawn only as they are needed."""
        ...


class InlinePool:
    """Works in this process, for debuggers."""

    cpus = 1

    def map(self, task: Task, shared: Any, batches: Iterator[Batch]) -> Iterator[Event]:
        for batch in batches:
            yield Done(batch.units, *timed(task, shared, batch.units))
