"""What a second worker gains, and how many workers one driver can feed.

Give any of workers, chains, driver and cluster to run only those parts.
"""

import math
import os
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import patch

from measuring import report, timed
from replay import replay_units

import sweeps
from cluster import pool
from cluster.events import Batch
from sweeps.engine import batching, pools, stage

CORES = 10_000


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


def segmentations(count: int, items: int = 1, corpus: str = "nursery", size: int = 20) -> dict:
    data = {"corpus": corpus, "sizes": [size], "scheme": "nested", "replicates": count}
    affixes = [f"-{first}{second}" for first in "ptkbdgmnsz" for second in "ptkbdgmnsz"][:items]
    return {"data": data, "learners": [{"name": "tp"}], "items": {affix: affix for affix in affixes}}


def driver_seconds(batch_size: int, trials: int, **shape: object) -> float:
    """Returns the driver's CPU time for each trial, without the costs of starting."""

    def next_batch(batcher: batching.Batcher) -> Batch:
        if units := list(islice(batcher._units, batch_size)):
            return Batch(units, 3_600)
        raise StopIteration

    with patch.object(batching.Batcher, "__next__", next_batch), patch.object(pools, "MAX_SECONDS_HERE", 0):
        few = seconds_to_run(segmentations(200, **shape), cpus=1).of_the_driver
        many = seconds_to_run(segmentations(200 + trials, **shape), cpus=1).of_the_driver
    return (many - few) / trials


def measure_workers() -> None:
    seconds_to_run(vowel_fits(1), 1)  # fills the cache of compiled code
    one = seconds_to_run(vowel_fits(48), cpus=1).by_the_clock
    two = seconds_to_run(vowel_fits(48), cpus=2).by_the_clock
    measured = f"{one:.0f} s, {two:.0f} s: {one / two:.2f}×"
    report(f"48 trials of {one / 48:.1f} s on one worker and two, with Ray's start", measured, "1.8×")


def measure_chains() -> None:
    spec = {
        "data": {"corpus": "nursery", "sizes": [6_000], "replicates": 1},
        "learners": [{"name": "adaptor", "chains": 8}],
    }
    seconds_to_run(spec | {"learners": [{"name": "adaptor", "iterations": 2}]}, 1)
    one, two = (seconds_to_run(spec, cpus).by_the_clock for cpus in (1, 2))
    report("One fit of 8 chains on one worker and two", f"{one:.0f} s, {two:.0f} s: {one / two:.2f}×")


def measure_driver() -> None:
    driver_seconds(batch_size=500, trials=1)  # the first run imports
    lean = driver_seconds(batch_size=100, trials=20_000)
    alone = driver_seconds(batch_size=1, trials=2_000)
    report("The driver's CPU for a trial in a batch of 100", f"{lean * 1e6:.0f} µs")
    report("  for a batch of one trial", f"{alone * 1e3:.2f} ms")


def measure_cluster() -> None:
    """One worker stands in for the cluster: the batches are as large, and as many are in flight."""
    batch_size = round(batching.batch_seconds(math.inf, SimpleNamespace(cpus=CORES)))
    in_flight = pool.most_in_flight(CORES)
    os.environ["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent), *sys.path[1:]])  # for the worker
    cases = {
        "20 utterances": {"trials": 3 * in_flight * batch_size // 2},
        "20 utterances, with 12 items": {"trials": 200_000, "items": 12},
        "1/16 of Pearl-Brent": {"trials": 20_000, "corpus": "pearl-brent", "size": 1_774},
        "nearly all of it": {"trials": 2_000, "corpus": "pearl-brent", "size": 28_000},
    }
    report(f"As on {CORES:,} cores, a trial that segments", "")
    with patch.object(pool, "most_in_flight", lambda _: in_flight), patch.object(stage, "run_units", replay_units):
        for name, case in cases.items():
            seconds = driver_seconds(batch_size, **case)
            report(f"  {name}", f"{seconds * 1e6:,.0f} µs: {1 / seconds:,.0f} cores at 1 s a trial", f"{CORES:,}")


if __name__ == "__main__":
    parts = {"workers": measure_workers, "chains": measure_chains, "driver": measure_driver, "cluster": measure_cluster}
    for part in sys.argv[1:] or parts:
        parts[part]()
