"""Every command and every method of the Python API, beside the released main. Needs Pearl-Brent and two cores.

To time a new feature, add a row to CASES.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from fnmatch import fnmatch
from pathlib import Path
from string import Template
from typing import NamedTuple

import typer
from measuring import RELEASE, ROOT, SWEEPS, Limits, OverLimit, Usage, run_within, unpack_release
from weight_sweep import SPEC as WEIGHTS

import sweeps
from sweeps.cli import app
from sweeps.studies import STUDIES

LIMITS = Limits(seconds=30, megabytes=3_000)
LIMITS_WITH_TARGET = LIMITS._replace(seconds=180)
PREPARING_LIMITS = LIMITS._replace(seconds=600)
SLOWER = 1.1  # a ratio beyond the usual noise
MAX_ROUNDS = 3
SECONDS_FOR_ROUNDS, SECONDS_FOR_ROUNDS_WITH_TARGET = 3, 12  # after which a case begins no further round

SEGMENTERS = """
data = { corpus = "pearl-brent", fractions = ["1/16", "1/4"], replicates = 2 }
learners = [
    { name = "jpsd", d = [1.55, 1.64] },
    { name = "puddle", folds = [1, 5], by_frequency = [false, true] },
    { name = "tp", dependency = ["forward", "backward", "mi"], cut = ["relative", "absolute"] },
]
"""
VOWELS = """
data = { corpus = "vowel-words", scheme = "nested", sizes = [100, 300, 1000], replicates = 2 }
learners = [{ name = "imm", alpha_c = [1, 10, 100] }]
items = { "i-ɪ" = { contrast = ["i", "ɪ"] }, "ɛ-æ" = { contrast = ["ɛ", "æ"] }, "i-u" = { contrast = ["i", "u"] } }
expect = { metric = "contrast" }
"""
SPECS = {
    "small": STUDIES["quickstart"],
    "large": WEIGHTS.format(steps=100),  # 100,000 settings
    "million": WEIGHTS.format(steps=1_000),
    "seeds": STUDIES["suffix-robustness"].replace(", held_out = true", ""),  # the release lacks that key
    "segmenters": SEGMENTERS,
    "vowels": VOWELS,
    "revised/small": STUDIES["quickstart"].replace("threshold = 0.5", "threshold = 0.6"),
    "revised/large": WEIGHTS.format(steps=50),
}


class Case(NamedTuple):
    """It runs in a fresh folder. In its steps, $input is its input's name, $spec that spec's file, $here the folder,
    and $address the Jobs API. A step is the arguments of `sweeps`, or Python code if it starts with "sweeps."."""

    name: str
    step: str
    inputs: tuple[str, ...] = ("small", "large")  # among SPECS, unless it has no use for a spec or a store
    has_store: bool = True  # a copy of its input's store is there as `results`
    before: tuple[str, ...] = ()  # not timed
    after: tuple[str, ...] = ()
    target: float | None = None  # its time, against the release's
    is_new: bool = False  # the release lacks it


CORPORA = ("nursery", "pearl-brent")
REPORTED = ("small", "large", "seeds", "segmenters", "vowels")
VERDICTS = "SELECT verdict, count(*) FROM orders GROUP BY 1"
OF_REFERENCES = "SEMI JOIN reference_settings USING (sweep, setting)"
CURVES = f"SELECT item, size, mean, se FROM curves {OF_REFERENCES} WHERE metric = 'score'"
AFFIXES = f"SELECT affix, score FROM affix_counts {OF_REFERENCES} WHERE fraction = 1 ORDER BY score DESC LIMIT 10"
BUILD = "run $spec --cpus 2"
REVISE = "run ../specs/revised/$input.toml --inline"
SUBMIT, STOP = "submit $spec --address $address --store $here/results", "stop $input --address $address"
COMPILE_JPSD = "segment nursery --learner jpsd"
WARM_UP = Case("warm-up", "report --figures figures")  # caches the affix kernels, fonts and the bytecode of libraries

CASES = [
    Case("help", "--help", ("",), has_store=False),
    Case("list", "list $input", ("", "affix"), has_store=False),
    Case("init", "init $input", ("quickstart",), has_store=False),
    Case("corpus", "corpus $input", CORPORA, has_store=False),
    Case("segment", "segment $input --learner jpsd", CORPORA, has_store=False, before=(COMPILE_JPSD,)),
    Case("plan", "plan $spec", ("small", "seeds", "million"), has_store=False),
    Case("run", "run $input --cpus 2", ("quickstart",), has_store=False, target=0.6),
    Case("run", BUILD, ("million",), has_store=False, target=0.6),
    Case("run", BUILD, ("seeds",), has_store=False, target=0.33),
    Case("run-again", BUILD, ("small", "large", "seeds")),
    Case("status", "status", ("small", "seeds")),
    Case("order", "order"),
    Case("robustness", "robustness", ("small", "large", "seeds")),
    Case("compare", "compare", ("large", "seeds"), is_new=True),
    Case("report", "report", REPORTED, target=0.5),
    Case("report-figures", "report --figures figures", REPORTED, target=0.5),
    Case("figure", "figure phases --width column", is_new=True),
    Case("methods", "methods", ("small", "seeds"), is_new=True),
    Case("spec", "spec --output again", is_new=True),
    Case("sql", f'sql "{VERDICTS}"'),
    Case("sql-curves", f'sql "{CURVES}"', ("large",)),
    Case("sql-affixes", f'sql "{AFFIXES}"', ("large",)),
    Case("sql-output", 'sql "FROM orders" --output orders.csv', ("large",)),
    Case("serve", "serve --help", ("",), has_store=False, is_new=True),  # it never ends: explorer.py times it
    Case("parse", "parse dɔgz"),
    Case("check", "check", ("small", "seeds")),
    Case("check-repair", "check --repair", ("small", "seeds"), is_new=True),
    Case("history", "history", before=(REVISE,), is_new=True),
    Case("restore", "restore $input", before=(REVISE,), is_new=True),
    Case("delete", "delete $input", ("small", "seeds")),
    Case("submit", SUBMIT, has_store=False, after=(STOP,)),
    Case("logs", "logs $input --address $address", has_store=False, before=(SUBMIT,), after=(STOP,)),
    Case("stop", STOP, has_store=False, before=(SUBMIT,)),
    Case("python-run", "sweeps.run('$spec', inline=True)", has_store=False),
    Case("python-open", "sweeps.open()"),
    Case("python-views", "sweeps.open().views()", is_new=True),
    Case("python-snapshot", "sweeps.open().snapshot()"),
    Case("python-sql", "sweeps.open().sql('FROM onsets').to_arrow_table()"),
    Case("python-rows", f"sweeps.open().rows('{VERDICTS}')"),
    Case("python-robustness", "sweeps.open().robustness().to_dict()"),
    Case("python-compare", "sweeps.open().compare().to_dict()", ("large",), is_new=True),
    Case("python-figures", "sweeps.open().figures()['census'].savefig('census.png')"),
    Case("python-figure", "sweeps.open().figure('curves', width='column').savefig('curves.pdf')", is_new=True),
    Case("python-methods", "sweeps.open().methods()", is_new=True),
    Case("python-spec", "sweeps.open().spec('again')", is_new=True),
    Case("python-report", "sweeps.open().report('report.html')"),
    Case("python-parses", "sweeps.open().parses(['dɔgz']).filter('w_mono = -28 AND w_terminus = -5').fetchall()"),
]


class Timing(NamedTuple):
    usage: Usage
    tree_megabytes: float

    def __str__(self) -> str:
        tree = f" ({self.tree_megabytes:,.0f})" if self.tree_megabytes else ""
        return f"{self.usage.seconds:6.2f} s {self.usage.megabytes:5,.0f} MB{tree}"


class Side:
    """One version of the code, with a folder of its own for specs, stores and work."""

    def __init__(self, code: Path, folder: Path, address: str | None) -> None:
        self._folder, self._here, self._address = folder, folder / "work", address
        self._environment = os.environ | {"PYTHONPATH": str(code)}
        self._environment.pop("PYTHONDONTWRITEBYTECODE", None)
        for name, text in SPECS.items():
            (path := folder / "specs" / f"{name}.toml").parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        packages = [marker.parent for marker in code.glob("*/__init__.py")]
        subprocess.run([sys.executable, "-m", "compileall", "-q", *packages], check=True)
        self.time(WARM_UP, "small", PREPARING_LIMITS)

    def time(self, case: Case, chosen: str, limits: Limits) -> Timing:
        store = self.store(chosen) if case.has_store else None
        shutil.rmtree(self._here, ignore_errors=True)
        self._here.mkdir()
        if store:
            shutil.copytree(store, self._here / "results")
        for step in case.before:
            self._take(step, chosen, PREPARING_LIMITS)
        timing = self._take(case.step, chosen, limits)
        for step in case.after:
            self._take(step, chosen, PREPARING_LIMITS)
        if case.step == BUILD and not (self._folder / chosen).exists():  # which saves building it again
            (self._here / "results").rename(self._folder / chosen)
        return timing

    def store(self, name: str) -> Path:
        """Builds it when it is first asked for, which also compiles its kernels."""
        if not (store := self._folder / name).exists():
            self.time(Case("build", BUILD, has_store=False), name, PREPARING_LIMITS)
        return store

    def _take(self, step: str, chosen: str, limits: Limits) -> Timing:
        values = {"input": chosen, "spec": f"../specs/{chosen}.toml", "here": self._here, "address": self._address}
        if is_python(step):
            line = [sys.executable, "-P", "-c", f"import sweeps; {Template(step).substitute(values)}"]
        else:
            line = [*SWEEPS, *filter(None, (Template(word).substitute(values) for word in shlex.split(step)))]
        with tempfile.TemporaryFile("w+", errors="replace") as errors:
            try:
                return Timing(*run_within(limits, *line, cwd=self._here, env=self._environment, stderr=errors))
            except SystemExit as failure:
                errors.seek(0)
                raise SystemExit(f"{errors.read()}With {self._environment['PYTHONPATH']}: {failure}") from None


def is_python(step: str) -> bool:
    return step.startswith("sweeps.")


def check_that_all_have_cases() -> None:
    commands = {name for name, command in typer.main.get_command(app).commands.items() if not command.hidden}
    methods = {name for name in dir(sweeps.Results) if not name.startswith("_")} | {"open", "run"}
    steps = [case.step for case in CASES]
    commands -= {step.split()[0] for step in steps}
    methods -= {name for step in filter(is_python, steps) for name in re.findall(r"\.(\w+)", step)}
    if lacking := sorted(f"sweeps {name}" for name in commands) + sorted(f".{name}()" for name in methods):
        raise SystemExit(f"Add to CASES in {__file__} a case for each of: {', '.join(lacking)}")


def best_timings(case: Case, chosen: str, sides: list[Side]) -> list[Timing | OverLimit]:
    """The sides take turns, so that a busy moment harms them alike."""
    for side in sides if case.has_store else ():
        side.store(chosen)
    deadline = time.perf_counter() + (SECONDS_FOR_ROUNDS_WITH_TARGET if case.target else SECONDS_FOR_ROUNDS)
    best: dict[Side, Timing | OverLimit] = {}
    for _ in range(MAX_ROUNDS):
        for side in sides:
            if not isinstance(best.get(side), OverLimit):
                try:
                    timing = side.time(case, chosen, LIMITS_WITH_TARGET if case.target else LIMITS)
                    best[side] = min(best.get(side, timing), timing)
                except OverLimit as stopped:
                    best[side] = stopped
        if time.perf_counter() > deadline:
            break
    return [best[side] for side in sides]


def print_row(name: str, ours: object, released: object, ratio: str, cpu_ratio: str, remark: str) -> None:
    print(f"{name:<28}{ours!s:<28}{released!s:<28}{ratio:>6}{cpu_ratio:>6}  {remark}".rstrip(), flush=True)


def print_timings(name: str, case: Case, ours: Timing | OverLimit, released: Timing | OverLimit | None = None) -> None:
    remark = f"target {case.target}" if case.target else ""
    if not isinstance(ours, Timing) or not isinstance(released, Timing):
        print_row(name, ours, released or "not in the release", "", "", remark)
        return
    ratio = ours.usage.seconds / released.usage.seconds
    if ratio > (case.target or SLOWER):
        remark = f"{remark}: MISSED" if remark else "SLOWER"
    has_workers = ours.tree_megabytes or released.tree_megabytes  # whose CPU time is not all counted
    cpu_ratio = "" if has_workers else f"{ours.usage.cpu_seconds / released.usage.cpu_seconds:.2f}"
    print_row(name, ours, released, f"{ratio:.2f}", cpu_ratio, remark)


def chosen_cases(patterns: list[str]) -> dict[str, tuple[Case, str]]:
    everything = {f"{case.name}/{each}".rstrip("/"): (case, each) for case in CASES for each in case.inputs}
    chosen = set()
    for pattern in patterns or ["*"]:
        if not (names := [name for name in everything if fnmatch(name, pattern) or fnmatch(name, f"{pattern}/*")]):
            raise SystemExit(f'No case is called "{pattern}". --list shows them.')
        chosen.update(names)
    return {name: case for name, case in everything.items() if name in chosen}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="Such as report, report/large or 'python-*'. Default: all.")
    parser.add_argument("--list", action="store_true", help="Only name the cases.")
    parser.add_argument("--address", help="The dashboard of a Ray cluster, for submit, logs and stop.")
    options = parser.parse_args()
    check_that_all_have_cases()
    cases = chosen_cases(options.names)
    if options.list:
        print(*cases, sep="\n")
        return
    left_out = [name for name, (case, _) in cases.items() if "$address" in case.step and not options.address]

    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as name:
        ours = Side(ROOT, Path(name, "ours"), options.address)
        released = Side(unpack_release(Path(name, "code")), Path(name, "released"), options.address)
        print(f"Whole processes, at their best of up to {MAX_ROUNDS} runs. In brackets is the memory with workers.")
        seconds = f"{LIMITS.seconds} s ({LIMITS_WITH_TARGET.seconds} s if it has a target)"
        print(f"A command is stopped at {seconds}, or at {LIMITS.megabytes:,} MB with its workers.")
        print_row("", "This code", f"The release, {RELEASE}", "Time", "CPU", "")
        for title, (case, chosen) in cases.items():
            if title not in left_out:
                print_timings(title, case, *best_timings(case, chosen, [ours] if case.is_new else [ours, released]))
    if left_out:
        print(f"Left out for want of --address: {', '.join(left_out)}")
    print(f"This took {(time.perf_counter() - started) / 60:.1f} minutes.")


if __name__ == "__main__":
    main()
