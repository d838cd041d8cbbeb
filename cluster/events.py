"""What a pool is given, what it reports as it works, and what stops it."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

CRASHED, LOST_NODE = "crashed", "lost its node"


class ClusterError(RuntimeError):
    """The cluster cannot go on. The message says why."""


class Batch(NamedTuple):
    units: Sequence[Any]
    seconds: float  # expected
    time_limit: float = math.inf  # after this, the worker starts no further unit and hands back what it has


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
Task = Callable[[Any, Iterable[Any]], Any]
"""A function of the shared data and a batch of units, which it takes one after another."""


def timed(task: Task, shared: Any, batch: Batch) -> tuple[Any, float, int]:
    """The result, its seconds, and how many of the batch's units it has. That is at least one."""
    started, count = time.perf_counter(), 0

    def while_there_is_time() -> Iterator[Any]:
        nonlocal count
        for unit in batch.units:
            if count and time.perf_counter() - started > batch.time_limit:
                return
            count += 1
            yield unit

    return task(shared, while_there_is_time()), time.perf_counter() - started, count


class Pool(Protocol):
    @property
    def cpus(self) -> int: ...

    def map(self, task: Task, shared: Any, batches: Iterator[Batch]) -> Iterator[Event]:
        """Reports every unit exactly once, as done or lost.

        Batches are drawn only as they are needed, and asked for again after each event, even if there were none left.
        """
        ...


class InlinePool:
    """Works in this process, for debuggers."""

    cpus = 1

    def map(self, task: Task, shared: Any, batches: Iterator[Batch]) -> Iterator[Event]:
        for batch in batches:
            while batch.units:
                result, seconds, count = timed(task, shared, batch)
                yield Done(batch.units[:count], result, seconds)
                batch = batch._replace(units=batch.units[count:])
