"""Groups units into batches of a second or more, at the pace that finished batches have shown."""

import math
from collections.abc import Callable, Hashable, Iterator
from typing import Generic, Protocol, TypeVar

from cluster.events import Batch, Done, Pool

BATCH_SECONDS = 1.0
OVERRUN = 1.5  # how far past its time a batch may run before the rest is handed back
BATCHES_PER_SECOND = 100  # at most: each costs the driver milliseconds, so a large cluster gets longer ones
BATCHES_PER_CPU = 4  # at least, so that small sweeps spread out too


class Timed(Protocol):
    @property
    def seconds(self) -> float: ...


T = TypeVar("T", bound=Timed)


def batch_seconds(total: float, pool: Pool) -> float:
    return min(BATCH_SECONDS * max(1, pool.cpus / BATCHES_PER_SECOND), total / (BATCHES_PER_CPU * pool.cpus))


class Batcher(Generic[T]):
    """An iterator over batches. Like its units, it may have more after it has run dry.

    A kind of unit goes singly until one has come back, since a user's learner may cost anything.
    """

    def __init__(self, units: Iterator[T], kind: Callable[[T], Hashable], total: float, pool: Pool) -> None:
        self._units, self._kind, self._total, self._pool = units, kind, total, pool
        self._pace: dict[Hashable, float] = {}
        self.is_stopped = False

    def __iter__(self) -> "Batcher[T]":
        return self

    def __next__(self) -> Batch:
        batch: list[T] = []
        expected, longest = 0.0, batch_seconds(math.inf, self._pool)
        share = self._total / (BATCHES_PER_CPU * self._pool.cpus)
        for unit in () if self.is_stopped else self._units:
            pace = self._pace.get(self._kind(unit))
            batch.append(unit)
            expected += unit.seconds * (pace or 1)
            if pace is None or expected >= min(longest, share * pace):
                break
        if not batch:
            raise StopIteration
        return Batch(batch, expected, OVERRUN * longest)

    def observe(self, done: Done) -> None:
        pace = max(done.seconds, 1e-9) / max(sum(unit.seconds for unit in done.units), 1e-9)
        self._pace |= dict.fromkeys(map(self._kind, done.units), pace)
