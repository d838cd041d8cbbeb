"""The state of trials, against a walk through every outcome."""

import json
import random
from collections import Counter, defaultdict

import pyarrow as pa
import pytest

import sweeps
from storage.store.schemas import OUTCOMES
from storage.store.writer import Writer
from sweeps.query import tally
from tests.examples import run, small_spec

SUFFIXES = [f"-{first}{second}" for first in "bdgkmnpstz" for second in "bdgkmnpstz"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Sweeps that share trials and have more items than a page has bits. Their outcomes are then redrawn."""
    store, rng = tmp_path_factory.mktemp("tally"), random.Random(1)
    data = {"fractions": ["1/512"], "replicates": 12}
    for name, words, suffixes in [("wide", "gold", SUFFIXES), ("heard", ["gold", "tp"], SUFFIXES[60:63])]:
        items = {suffix: suffix for suffix in suffixes}
        run(small_spec(data, {"words": words}, {"order": suffixes[:2]}, name=name, items=items), store)
    with Writer(store).writing() as writer:
        histories = {}
        rows = []
        for row in writer.read("outcomes").to_pylist():
            odd = rng.choice([[], ["a"], ["b", "a"], ["a", None], [None, "b"], [None, None]])
            history, rate = histories.setdefault(row["trial"], (odd, rng.choice([0.02, 0.6, 1])))
            for time, error in enumerate(history if rng.random() < rate else [None]):
                files = json.dumps({"input": "x" * len(rows)}) if error or history != [None, None] else None
                rows.append(row | {"error": error, "finished": time, "seconds": len(rows), "files": files})
        rng.shuffle(rows)
        table = pa.Table.from_pylist(rows, OUTCOMES)
        segments = [writer.write_segment({"outcomes": part}) for part in (table[:500], table[500:])]
        writer.replace_segments(writer.manifest.segments, segments)
    return sweeps.open(store)


@pytest.fixture(scope="module")
def steps(results):
    """For each sweep and trial, the outcome that counts for each label, or None."""
    best = {}
    for row in results.rows("FROM stored.outcomes ORDER BY error IS NULL, finished"):
        best[row["trial"], row["item"]] = row
    found = defaultdict(dict)
    for sweep, trial, is_front_end in results.sql("SELECT sweep, trial, is_front_end FROM stored.uses").fetchall():
        items = {None: 0} | ({} if is_front_end else results.snapshot().sweep(sweep).item_sets.get(0, {}))
        found[sweep, trial] |= {label: best.get((trial, key)) for label, key in items.items()}
    return found


def errors_of(outcomes):
    return {label: row["error"] for label, row in outcomes.items() if row and row["error"]}


def status_of(outcomes):
    return "failed" if errors_of(outcomes) else "done" if all(outcomes.values()) else "missing"


def test_the_view_of_trials(results, steps):
    rows = results.rows("FROM trials")
    assert len(rows) == len(steps)
    assert {row["status"] for row in rows} == {"done", "failed", "missing"}
    for row in rows:
        outcomes = steps[row["sweep"], int(row["trial"], 16)]
        errors = errors_of(outcomes)
        files = [json.loads(each["files"]) for each in outcomes.values() if each and each["files"]]
        assert row["status"] == status_of(outcomes)
        assert row["error"] == errors.get(None, min(errors.values(), default=None))
        assert row["failed_items"] == (sorted(errors) if errors and None not in errors else None)
        assert row["seconds"] == (outcomes[None] and outcomes[None]["seconds"])
        assert row["files"] == max(files, key=lambda each: len(each["input"]), default=None)


@pytest.mark.parametrize("trials_per_pass", [20, 1_000])
def test_sweeps_are_counted_alike_alone_and_together(results, steps, monkeypatch, trials_per_pass):
    monkeypatch.setattr(tally, "TRIALS_PER_PASS", trials_per_pass)
    snapshot = sweeps.open(results.store.folder.path).snapshot()
    for sweep in [*snapshot.sound_sweeps(), snapshot.sweep("wide")]:
        own = [outcomes for (name, _), outcomes in steps.items() if name == sweep.name]
        assert sweep.trial_counts == Counter(map(status_of, own))
        failures = Counter()
        for row in sweep.errors(10):
            failures[row["error"]] += row["trials"]
        assert failures == Counter(error for outcomes in own for error in set(errors_of(outcomes).values()))
