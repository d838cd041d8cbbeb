"""Timing and memory, for the benchmarks beside this file."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

import psutil

SWEEPS = [sys.executable, "-P", "-m", "sweeps"]
Result = TypeVar("Result")


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peak of the process itself, without its children


def run(*command: object, **options: object) -> Usage:
    started = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([str(part) for part in command], **quiet | options)
    watched = psutil.Process(process.pid)
    peak_bytes = 0
    while True:
        ended_pid, status, resources = os.wait4(process.pid, os.WNOHANG)
        if ended_pid:
            break
        peak_bytes = max(peak_bytes, watched.memory_info().rss)
        time.sleep(0.01)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{command} ended with status {process.returncode}")
    return Usage(time.perf_counter() - started, resources.ru_utime + resources.ru_stime, peak_bytes / 1e6)


def run_for_numbers(*command: object) -> tuple[Usage, list[float]]:
    """Runs a command, and also returns the numbers that it prints."""
    with tempfile.TemporaryFile("w+") as out:
        usage = run(*command, stdout=out)
        out.seek(0)
        return usage, [float(number) for number in out.read().split()]


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    """Returns the CPU seconds of the work, and its result."""
    started = time.process_time()
    result = work()
    return time.process_time() - started, result


def least_cpu_seconds(work: Callable[[], object], repeats: int) -> float:
    return min(timed(work)[0] for _ in range(repeats))


def baseline_seconds() -> float:
    return run(sys.executable, Path(__file__).with_name("bare_weight_sweep.py")).seconds


def report(what: str, measured: str, target: str = "") -> None:
    note = f"target: {target}" if target else ""
    print(f"{what:<58}{measured:<44}{note}", flush=True)
