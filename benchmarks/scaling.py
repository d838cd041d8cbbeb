"""What a second worker gains, and how many workers one driver can feed."""

import tempfile
import time
from unittest.mock import patch

from measuring import report

import sweeps
from sweeps import batching


def seconds_to_run(spec: dict, cpus: int) -> tuple[float, float]:
    """By the clock, and of the driver's CPU."""
    with tempfile.TemporaryDirectory() as store:
        started = time.perf_counter(), time.process_time()
        sweeps.run(spec, store, cpus=cpus)
        return time.perf_counter() - started[0], time.process_time() - started[1]


def vowel_fits(count: int) -> dict:
    return {"data": {"corpus": "vowel-tokens", "sizes": [10_000], "replicates": count}, "learners": [{"name": "imm"}]}


def cheap_trials(count: int, items: int) -> dict:
    data = {"corpus": "nursery", "sizes": [20], "scheme": "nested", "replicates": count}
    affixes = [f"-{first}{second}" for first in "ptkbdgmnsz" for second in "ptkbdgmnsz"][:items]
    return {"data": data, "learners": [{"name": "tp"}], "items": dict(zip(affixes, affixes, strict=True))}


def driver_seconds(items: int) -> float:
    """For each trial, without the costs of starting."""
    few, many = (seconds_to_run(cheap_trials(count, items), 1)[1] for count in (200, 4_200))
    return (many - few) / 4_000


def main() -> None:
    seconds_to_run(vowel_fits(1), 1)  # fills the cache of compiled code
    one, two = (seconds_to_run(vowel_fits(48), cpus)[0] for cpus in (1, 2))
    measured = f"{one:.0f} s, {two:.0f} s: {one / two:.2f}×"
    report(f"48 trials of {one / 48:.1f} s on one worker and two, with Ray's start", measured, "1.8×")

    lean, full = driver_seconds(1), driver_seconds(21)
    with patch.object(batching, "BATCH_SECONDS", 0):
        alone = driver_seconds(1)
    report("The driver's CPU for a trial in a large batch", f"{lean * 1e3:.2f} ms")
    report("  for a measured row", f"{(full - lean) / (20 * 3) * 1e6:.1f} µs")
    report("  for a batch of one trial", f"{alone * 1e3:.2f} ms")
    report("  so, cores fed on one-second trials", f"{1 / alone:,.0f}", "1,000")


if __name__ == "__main__":
    main()
