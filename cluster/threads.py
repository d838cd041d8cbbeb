"""A pool of threads in this process, for short work that is mostly in compiled code."""

import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from cluster.events import Batch, Done, Event, Task, timed

MAX_THREADS = 8  # more would wait for the interpreter's lock


def allowed_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class ThreadPool:
    def __init__(self, cpus: int) -> None:
        self.cpus = min(cpus, MAX_THREADS)

    def map(self, task: Task, shared: Any, batches: Iterator[Batch]) -> Iterator[Event]:
        running: deque[tuple[Batch, Future[tuple[Any, float, int]]]] = deque()
        with ThreadPoolExecutor(self.cpus) as threads:

            def send(batch: Batch) -> None:
                running.append((batch, threads.submit(timed, task, shared, batch)))

            while True:
                while len(running) <= self.cpus and (batch := next(batches, None)):
                    send(batch)
                if not running:
                    return
                batch, future = running.popleft()
                result, seconds, count = future.result()
                if count < len(batch.units):
                    send(batch._replace(units=batch.units[count:]))
                yield Done(batch.units[:count], result, seconds)
