"""Groups units into batches of a second or more, at the pace that finished batches have shown."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Generic, TypeVar

from cluster.events import Batch, Done, Pool

BATCH_SECONDS = 1.0
OVERRUN = 1.5  # how far past its time a batch may run before the rest is handed back
BATCHES_PER_SECOND = 100  # at most: each costs the driver milliseconds, so a large cluster gets longer ones
BATCHES_PER_CPU = 4  # at least, so that small sweeps spread out too

T = TypeVar("T")


def batch_seconds(total: float, pool: Pool) -> float:
    return min(BATCH_SECONDS * max(1, pool.cpus / BATCHES_PER_SECOND), total / (BATCHES_PER_CPU * pool.cpus))


class Batcher(Generic[T]):
    """A kind of unit goes singly until one has come back, since a user's learner may cost anything."""

    def __init__(self, seconds: Callable[[T], float], kind: Callable[[T], Hashable], total: float, pool: Pool) -> None:
        self._seconds, self._kind, self._total, self._pool = seconds, kind, total, pool
        self._pace: dict[Hashable, float] = {}

    def batches(self, units: Iterable[T]) -> Iterator[Batch]:
        batch: list[T] = []
        expected = 0.0
        for unit in units:
            pace = self._pace.get(self._kind(unit))
            batch.append(unit)
            expected += self._seconds(unit) * (pace or 1)
            if pace is None or expected >= batch_seconds(self._total * pace, self._pool):
                yield Batch(batch, expected, OVERRUN * batch_seconds(math.inf, self._pool))
                batch, expected = [], 0.0
        if batch:
            yield Batch(batch, expected, OVERRUN * batch_seconds(math.inf, self._pool))

    def observe(self, done: Done) -> None:
        pace = max(done.seconds, 1e-9) / max(sum(map(self._seconds, done.units)), 1e-9)
        self._pace |= dict.fromkeys(map(self._kind, done.units), pace)
