"""What a pool reports as it works, and what stops it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol


class ClusterError(RuntimeError):
    """The cluster cannot go on. The message says why and what to do."""


class Done(NamedTuple):
    units: Sequence[Any]
    result: Any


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


class Pool(Protocol):
    @property
    def cpus(self) -> int: ...

    def map(self, task: Task, shared: Any, batches: Iterator[Sequence[Any]]) -> Iterator[Event]:
        """Reports every unit exactly once, as done or lost. Batches are drawn only as they are needed."""
        ...


class InlinePool:
    """Works in this process, for debuggers."""

    cpus = 1

    def map(self, task: Task, shared: Any, batches: Iterator[Sequence[Any]]) -> Iterator[Event]:
        for batch in batches:
            yield Done(batch, task(shared, batch))
            yield Waiting()
