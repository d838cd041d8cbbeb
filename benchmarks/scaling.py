"""What a second worker gains, and how many workers one driver can feed."""

import math
import tempfile
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import patch

from measuring import report, timed

import sweeps
from cluster import pool
from cluster.events import Batch
from sweeps.engine import batching

CORES = 1_000


class Seconds(NamedTuple):
    by_the_clock: float
    of_the_driver: float  # CPU time


def seconds_to_run(spec: dict, cpus: int) -> Seconds:
    with tempfile.TemporaryDirectory() as store:
        started = time.perf_counter()
        cpu_seconds, _ = timed(lambda: sweeps.run(spec, store, cpus=cpus))
        return Seconds(time.perf_counter() - started, cpu_seconds)


def vowel_fits(count: int) -> dict:
    return {"data": {"corpus": "vowel-tokens", "sizes": [10_000], "replicates": count}, "learners": [{"name": "imm"}]}


def cheap_trials(count: int, items: int) -> dict:
    data = {"corpus": "nursery", "sizes": [20], "scheme": "nested", "replicates": count}
    affixes = [f"-{first}{second}" for first in "ptkbdgmnsz" for second in "ptkbdgmnsz"][:items]
    return {"data": data, "learners": [{"name": "tp"}], "items": {affix: affix for affix in affixes}}


def driver_seconds(items: int, batch_size: int, trials: int = 4_000) -> float:
    """Returns the driver's CPU time for each trial, without the costs of starting."""

    def batches(_: object, units: Iterable) -> Iterator[Batch]:
        rest = iter(units)
        while batch := list(islice(rest, batch_size)):
            yield Batch(batch, 60)

    with patch.object(batching.Batcher, "batches", batches):
        few = seconds_to_run(cheap_trials(200, items), cpus=1).of_the_driver
        many = seconds_to_run(cheap_trials(200 + trials, items), cpus=1).of_the_driver
    return (many - few) / trials


def measure_workers() -> None:
    seconds_to_run(vowel_fits(1), 1)  # fills the cache of compiled code
    one = seconds_to_run(vowel_fits(48), cpus=1).by_the_clock
    two = seconds_to_run(vowel_fits(48), cpus=2).by_the_clock
    measured = f"{one:.0f} s, {two:.0f} s: {one / two:.2f}×"
    report(f"48 trials of {one / 48:.1f} s on one worker and two, with Ray's start", measured, "1.8×")


def measure_driver() -> None:
    driver_seconds(items=1, batch_size=500, trials=1)  # the first run imports
    lean = driver_seconds(items=1, batch_size=500)
    full = driver_seconds(items=100, batch_size=500)
    alone = driver_seconds(items=1, batch_size=1)
    extra_rows = 99 * 3  # each item has three metrics
    report("The driver's CPU for a trial in a large batch", f"{lean * 1e3:.2f} ms")
    report("  for a measured row", f"{(full - lean) / extra_rows * 1e6:.1f} µs")
    report("  for a batch of one trial", f"{alone * 1e3:.2f} ms")

    # One worker on cheap trials stands in for the cluster: the batches are as large, and as many are in flight.
    batch_size = round(batching.batch_seconds(math.inf, SimpleNamespace(cpus=CORES)))
    with patch.object(pool, "BATCHES_PER_CPU", pool.BATCHES_PER_CPU * CORES):
        crowded = driver_seconds(items=1, batch_size=batch_size, trials=60_000)
    report(f"  for a trial, as on {CORES:,} cores", f"{crowded * 1e3:.2f} ms")
    report("  so, cores fed on one-second trials", f"{1 / crowded:,.0f}", f"{CORES:,}")


if __name__ == "__main__":
    measure_workers()
    measure_driver()
