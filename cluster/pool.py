"""Runs batches as Ray tasks. The driver does the retrying, because Ray's own retries can loop."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import ray
from ray.exceptions import RayError

from cluster.events import Done, Event, Lost, Task, Waiting

POLL_SECONDS = 0.25
BATCHES_PER_CPU = 2
ATTEMPTS = 3


class _Attempt(NamedTuple):
    units: Sequence[Any]
    number: int = 1


@ray.remote(num_cpus=1, max_retries=0)
def _work(task: Task, shared: Any, units: Sequence[Any]) -> Any:
    return task(shared, units)


class RayPool:
    def __init__(self) -> None:
        self._shared: tuple[Any, ray.ObjectRef] | None = None

    @property
    def cpus(self) -> int:
        return max(1, int(ray.cluster_resources().get("CPU", 0)))

    def map(self, task: Task, shared: Any, batches: Iterator[Sequence[Any]]) -> Iterator[Event]:
        if self._shared is None or self._shared[0] is not shared:
            self._shared = shared, ray.put(shared)
        again: deque[_Attempt] = deque()
        running: dict[ray.ObjectRef, _Attempt] = {}
        while True:
            while len(running) < BATCHES_PER_CPU * self.cpus:
                attempt = again.popleft() if again else _Attempt(next(batches, ()))
                if not attempt.units:
                    break
                running[_work.remote(task, self._shared[1], attempt.units)] = attempt
            if not running:
                return
            ready, _ = ray.wait(list(running), timeout=POLL_SECONDS)
            if not ready:
                yield Waiting()
            for reference in ready:
                units, number = running.pop(reference)
                try:
                    result = ray.get(reference)
                except RayError as error:
                    if len(units) > 1:
                        again += [_Attempt(units[: len(units) // 2]), _Attempt(units[len(units) // 2 :])]
                    elif number < ATTEMPTS:
                        again.append(_Attempt(units, number + 1))
                    else:
                        yield Lost(units[0], type(error).__name__)
                else:
                    yield Done(units, result)
