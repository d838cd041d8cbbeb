"""Timing and memory, for the benchmarks beside this file."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import psutil

SWEEPS = [sys.executable, "-P", "-m", "sweeps"]


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peak of the process itself, without its children


def run(*command: object, **options: object) -> Usage:
    started = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([str(part) for part in command], **quiet | options)
    peak, watched = 0, psutil.Process(process.pid)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak = max(peak, watched.memory_info().rss)
        time.sleep(0.01)
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    if process.returncode:
        raise SystemExit(f"{command} ended with status {process.returncode}")
    return Usage(time.perf_counter() - started, ended[2].ru_utime + ended[2].ru_stime, peak / 1e6)


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The least of the repeats."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def baseline_seconds() -> float:
    return run(sys.executable, Path(__file__).with_name("bare_weight_sweep.py")).seconds


def report(what: str, measured: str, target: str = "") -> None:
    print(f"{what:<58}{measured:<44}{target and 'target: ' + target}", flush=True)
