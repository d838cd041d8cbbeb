"""Queries, `status` and the summary of a run, against their targets. Needs Pearl-Brent and two cores.

Given a folder, it keeps its stores there, and uses them again.
"""

import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
from measuring import SWEEPS, Usage, report, run, run_for_numbers
from weight_sweep import SPEC

import sweeps
from storage.keys import combine
from storage.store.schemas import ITEMS, MEASUREMENTS, OUTCOMES
from storage.store.writer import Writer

COUNT = "SELECT verdict, count(*) FROM orders GROUP BY 1"
FIRST_THREE = "(SELECT sweep, setting FROM orders WHERE verdict = 'holds' ORDER BY setting LIMIT 3)"
FEW = {
    "scores, by WHERE": "SELECT avg(value) FROM scores WHERE w_mono = -28 AND w_terminus = -5 AND w_reliability = -13",
    "scores, by a join": f"SELECT avg(value) FROM scores JOIN {FIRST_THREE} USING (sweep, setting)",
    "scores, by IN": f"SELECT avg(value) FROM scores WHERE setting IN (SELECT setting FROM {FIRST_THREE})",
    "scores, by a correlated subquery": "SELECT (SELECT avg(value) FROM scores AS s WHERE s.setting = r.setting) "
    "FROM reference_settings AS r",
    "curves, through WITH and GROUP BY": "WITH c AS (SELECT setting, max(mean) AS top FROM curves GROUP BY ALL) "
    f"SELECT top FROM {FIRST_THREE} LEFT JOIN c USING (setting)",
    **{
        f"{view}, by a join": f"SELECT avg({column}) FROM {view} JOIN {FIRST_THREE} USING (sweep, setting)"
        for view, column in [
            ("curves", "mean"),
            ("affix_counts", "score"),
            ("peripheral_affixes", "utterances"),
            ("lexicons", "tokens"),
            ("parses('b æ b z')", "probability"),
        ]
    },
}
HOLDING = {
    "scores that hold, by a join": "SELECT s.metric, avg(value) FROM scores AS s JOIN orders USING (sweep, setting) "
    "WHERE verdict = 'holds' GROUP BY 1",
    "curves that hold, by IN": "SELECT metric, item, size, avg(mean) FROM curves "
    "WHERE setting IN (SELECT setting FROM orders WHERE verdict = 'holds') GROUP BY ALL",
    "  of one metric": "SELECT item, size, avg(mean) FROM curves WHERE metric = 'score' "
    "AND setting IN (SELECT setting FROM orders WHERE verdict = 'holds') GROUP BY ALL",
}
EVERY = {
    "every score": "SELECT metric, avg(value) FROM scores GROUP BY 1",
    "  of one metric": "SELECT item, size, avg(value) FROM scores WHERE metric = 'score' GROUP BY ALL",
}
SECOND_STORE = {
    "seeds": ("{ from = 1, to = 20 }", "", "w_mono = [-32, -28, -24]\nw_terminus = [-7, -5, -3]"),
    "contiguous": ("[1, 2, 3]", 'scheme = "contiguous"', 'count = ["types", "tokens"]'),
    "segmented": ("[1, 2]", "replicates = 4", 'words = "tp"\nw_mono = [-28, -20]'),
}
SECOND_SPEC = """seed = {}\n[data]\ncorpus = "pearl-brent"\n{}\n[[learners]]\nname = "affix"\n{}
[items]\nz = ["-z", "-s"]\ning = "-ɪŋ"\nd = ["-d", "-t"]\n[expect]\norder = ["z", "ing", "d"]\nmetric = "score"
"""
TINY_SPEC = {
    "name": "tiny",
    "data": {"corpus": "nursery", "sizes": [50, 100], "replicates": 2},
    "learners": [{"name": "affix"}],
    "items": {"z": "-z", "ing": "-ɪŋ"},
    "expect": {"order": ["z", "ing"]},
}
ROWS_PER_SEGMENT = 1_000_000


def recipes() -> dict[str, str]:
    page = (Path(__file__).parents[1] / "docs" / "recipes.md").read_text(encoding="utf-8")
    queries = re.findall(r"```sql\n(.*?)```", page, re.DOTALL)
    return {
        f"recipe {number}, of {re.findall(r'FROM ([a-z_]+)', query)[0]}": query
        for number, query in enumerate(queries, 1)
    }


def kept(store: Path, make: Callable[[Path], None]) -> Path:
    if not store.exists():
        shutil.rmtree(partial := store.with_suffix(".partial"), ignore_errors=True)
        make(partial)
        partial.rename(store)
    return store


def run_specs(store: Path, specs: dict[str, str]) -> None:
    for name, text in specs.items():
        (spec := store.with_name(f"{name}.toml")).write_text(text, encoding="utf-8")
        run(*SWEEPS, "run", spec, "--store", store, "--inline")


def write_synthetic(store: Path, sweep_count: int, trial_count: int, item_count: int) -> None:
    """Copies of a tiny sweep, each with trials and items that were never computed. One outcome in 1,000 is an error."""
    sweeps.run(TINY_SPEC, store, inline=True)
    with Writer(store).writing() as writer:
        record = writer.manifest.sweeps.pop("tiny")
        tiny = {name: writer.read_file(file) for name, file in record.files.items() if name != "record"}
        keys = combine(1, np.arange(item_count))
        for number in range(sweep_count):
            name, trials = f"sweep-{number}", combine(2 + number, np.arange(trial_count))
            uses = tiny["uses"].take(np.arange(trial_count) % len(tiny["uses"]))
            items = [[name] * item_count, keys, [f"item {key}" for key in keys], np.arange(item_count) + 1]
            tables = tiny | {
                "uses": with_columns(uses, trial=trials, replicate=np.arange(trial_count) // len(tiny["uses"])),
                "items": pa.table(items, schema=ITEMS),
            }
            named = {table: with_columns(rows, sweep=pa.repeat(name, len(rows))) for table, rows in tables.items()}
            writer.define(name, record.model_copy(), named, {})
            steps, stride = np.append(np.uint64(0), keys), max(1, ROWS_PER_SEGMENT // (item_count + 1))
            for start in range(0, trial_count, stride):
                writer.add(synthetic_rows(trials[start : start + stride], steps))
                writer.flush()


def synthetic_rows(trials: np.ndarray, steps: np.ndarray) -> dict[str, pa.Table]:
    count = len(trials) * len(steps)
    pairs = {"trial": np.repeat(trials, len(steps)), "item": np.tile(steps, len(trials))}
    has_failed = (np.arange(count) % 1_000 == 999) & (pairs["item"] != 0)
    errors = pa.array(["ValueError: planted"]).take(pa.array(np.zeros(count, int), mask=~has_failed))
    outcomes, measurements = (
        pa.table([pa.nulls(count, field.type) for field in schema], schema=schema)
        for schema in (OUTCOMES, MEASUREMENTS)
    )
    measurements = with_columns(measurements, **pairs, metric=pa.repeat("score", count), value=np.ones(count))
    return {
        "outcomes": with_columns(outcomes, **pairs, error=errors, finished=np.ones(count), seconds=np.ones(count)),
        "measurements": measurements.filter(~has_failed),
    }


def with_columns(table: pa.Table, **columns: object) -> pa.Table:
    return pa.table({name: columns.get(name, table[name]) for name in table.column_names}, table.schema)


def best(measure: Callable[[], Usage], repeats: int = 3) -> Usage:
    """A slow one is measured only once."""
    usages = [measure()]
    while len(usages) < repeats and usages[0].seconds < 3:
        usages.append(measure())
    return Usage(*map(min, zip(*usages, strict=True)))


def compare_queries(store: Path, targets: list[tuple[dict[str, str], str]]) -> None:
    results = sweeps.open(store)

    def on_open_store(query: str) -> Usage:
        started, cpu_started = time.perf_counter(), time.process_time()
        results.sql(query).to_arrow_table()
        return Usage(time.perf_counter() - started, time.process_time() - cpu_started, 0)

    def measure(query: str, repeats: int) -> tuple[Usage, Usage]:
        command = best(lambda: run(*SWEEPS, "sql", query, "--store", store), repeats)
        return command, best(lambda: on_open_store(query), repeats)

    base, open_base = measure(COUNT, 5)
    report("  counting verdicts", f"{base.seconds:.2f} s, {base.megabytes:,.0f} MB; .sql() {open_base.seconds:.3f} s")
    for queries, target in targets:
        for what, query in queries.items():
            command, opened = measure(query, 2)
            ratios = f"{command.seconds / base.seconds:.1f}× (CPU {command.cpu_seconds / base.cpu_seconds:.1f}×)"
            in_python = f".sql() {opened.seconds:.2f} s: {opened.seconds / open_base.seconds:.0f}×"
            report(
                f"  {what}", f"{command.seconds:.2f} s: {ratios}, {command.megabytes:,.0f} MB; {in_python}  ", target
            )


def time_summary(store: str, job: str) -> None:
    """Prints the seconds, and the CPU seconds, from opening a store to its last line of output."""
    from contextlib import redirect_stdout
    from io import StringIO

    from sweeps.cli.printing.summary import print_result, print_status

    started, cpu_started = time.perf_counter(), time.process_time()
    with redirect_stdout(StringIO()):
        for sweep in sweeps.open(store).snapshot().sound_sweeps():
            (print_status if job == "status" else print_result)(sweep)
    print(time.perf_counter() - started, time.process_time() - cpu_started)


def summarised(store: Path, job: str) -> Usage:
    def measure() -> Usage:
        usage, (seconds, cpu_seconds) = run_for_numbers(sys.executable, __file__, store, job)
        return Usage(seconds, cpu_seconds, usage.megabytes)

    return best(measure, 2)


def spelt(usage: Usage) -> str:
    return f"{usage.seconds:.2f} s (CPU {usage.cpu_seconds:.2f} s), {usage.megabytes:,.0f} MB"


def compare_summaries(folder: Path) -> None:
    def synthetic(*shape: int) -> Path:
        return kept(folder / "x".join(map(str, shape)), lambda store: write_synthetic(store, *shape))

    print("From opening the store to the last line, without imports")
    few, many = (summarised(synthetic(count, 500, 3), "status") for count in (25, 100))
    report("  status of 25 sweeps", spelt(few))
    report("  status of 100 sweeps", f"{spelt(many)}: {many.seconds / few.seconds:.1f}×  ", "4× at most")
    for items in (2_000, 20_000):
        store = synthetic(1, 1_000, items)
        report(f"  status of 1,000 trials × {items:,} items", spelt(summarised(store, "status")), "the same memory")
        listing = run(*SWEEPS, "sql", "FROM trials", "--store", store)
        report("    the command that lists its trials", spelt(listing), "the same memory")
    usage = summarised(synthetic(1, 10_000_000, 3), "result")
    report("  the result of 10 million trials × 3 items", f"{spelt(usage)}  ", "15 s, 1,000 MB")
    million = kept(folder / "million", lambda store: run_specs(store, {"million": SPEC.format(steps=1_000)}))
    report("  the result of a million settings", spelt(summarised(million, "result")))
    report("  the results of the second store", spelt(summarised(folder / "second", "result")))


def main(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    weights = kept(folder / "weights", lambda store: run_specs(store, {"weights": SPEC.format(steps=100)}))
    specs = {name: SECOND_SPEC.format(*parts) for name, parts in SECOND_STORE.items()}
    second = kept(folder / "second", lambda store: run_specs(store, specs))
    targets = [(FEW | recipes(), "2×, 1,000 MB"), (HOLDING, "4×, 1,000 MB"), (EVERY, "40×, 2,000 MB")]
    print("100,000 settings: whole commands, and then .sql() on an open store")
    compare_queries(weights, targets)
    print("The second store: many seeds and few weights, three sweeps, a front end")
    compare_queries(second, targets)
    compare_summaries(folder)


if __name__ == "__main__":
    if len(sys.argv) == 3:
        time_summary(*sys.argv[1:])
    else:
        with tempfile.TemporaryDirectory() as temporary:
            main(Path(sys.argv[1] if sys.argv[1:] else temporary))
