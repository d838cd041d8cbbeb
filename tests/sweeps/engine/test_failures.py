"""What a learner gets wrong is never a quiet answer, and never spoils more than it must."""

import time

import pytest

import sweeps
from cluster.events import Batch, InlinePool
from tests.examples import command, fit_count, run, small_spec, snapshot, value, write_files

SCORER = """from sweeps import *
import os
class Mine(AffixScorer):
    name = "mine"
    {members}
    def score(self, words, affix, is_suffix):
        return {score}
"""
WEIGHTED = """from sweeps import *
class Mine(Learner):
    name, takes, item_kind, item_metrics = "mine", Utterances, Allomorphs, {{"p": ""}}
    a: Weight = 0.0
    b: Weight = 0.0
    def fit(self, sample, rng): return {{}}
    def measure_items(self, sample, fit, items): return [{{"p": {metric}}} for item in items]
"""
FINDER = """from sweeps import WordFinder
class Whole(WordFinder):
    name = "whole"
    def find_words(self, utterances, rng): return [[each] for each in utterances]
"""


def spec_of(folder, source, expect=(), **parameters):
    write_files(folder, {"mine.py": source})
    data = {"fractions": ["1/512", "1/256"], "replicates": 2}
    return small_spec(data, expect=expect, learners=[{"file": folder / "mine.py"} | parameters])


def scorer(folder, score, members="", **more):
    return spec_of(folder, SCORER.format(score=score, members=members), **more)


@pytest.mark.parametrize(("number", "word"), [("nan", "NaN"), ("inf", "infinite"), ("-inf", "infinite")])
def test_a_metric_that_is_not_finite_makes_its_setting_incomplete(tmp_path, store, capsys, number, word):
    score = f"float({number!r}) if self.bad and sum(words.values()) % 2 and affix == ('z',) else 0.7"
    results = run(scorer(tmp_path, score, "bad: bool = False", bad=[False, True]), store)
    assert results.sql("SELECT bad, verdict FROM orders ORDER BY 1").fetchall() == [
        (False, "tied"),
        (True, "incomplete"),
    ]
    assert value(results, "SELECT incomplete FROM verdict_shares") == 0.5
    for printed in (
        capsys.readouterr().err,
        command("order", "--store", store).out,
        " ".join(results.robustness().verdict),
    ):
        assert f"the metric score is {word}" in printed
        assert "measuring -z/-s, at size" in printed
        assert "bad = true" in printed


def test_a_metric_without_a_value_stays_null_and_out_of_the_summary(tmp_path, store):
    write_files(tmp_path, {"corpus.txt": "ab cd\nab ef\ncd ab\nef ab\n"})
    data = {"corpus": tmp_path / "corpus.txt", "sizes": [2], "replicates": 2}
    results = run({"data": data, "learners": [{"name": "tp"}]}, store)
    assert value(results, "SELECT count(*), count(value) FROM scores WHERE metric = 'affix_f'") == (2, 0)
    assert value(results, "SELECT DISTINCT status FROM trials") == "done"
    assert command("order", "--store", store).out.splitlines()[-1].split()[:2] == ["2", "2"]


def test_an_item_that_raises_fails_alone(tmp_path, store):
    spec = scorer(
        tmp_path, "{'z': 1, 's': 1, 'ŋ': 0.7 * (len(words) > 60)}[affix[-1]]", expect={"order": ["-z/-s", "-ing"]}
    )
    results = run(spec, store)
    assert value(results, "SELECT DISTINCT status, failed_items FROM trials") == ("failed", ["-d/-t"])
    assert value(results, "SELECT list(DISTINCT item ORDER BY item) FROM scores") == ["-ing", "-z/-s"]
    assert value(results, "SELECT list(item) FROM onsets WHERE status = 'incomplete'") == ["-d/-t"]
    assert results.report(tmp_path / "report.html").exists()

    without = run(spec | {"items": {label: spec["items"][label] for label in ("-z/-s", "-ing")}}, tmp_path / "fresh")
    assert value(results, "SELECT verdict FROM orders") == value(without, "SELECT verdict FROM orders") != "incomplete"
    run(spec | {"items": {label: spec["items"][label] for label in ("-z/-s", "-ing")}}, store)
    assert snapshot(results) == snapshot(without)
    assert (value(results, "SELECT DISTINCT status FROM trials"), fit_count(results)) == ("done", 4)


def test_each_error_of_a_trial_is_shown_with_its_own_item(tmp_path, store):
    run(scorer(tmp_path, "{'z': 1, 's': 1, 'ŋ': float('nan')}[affix[-1]]"), store)
    printed = command("status", "--store", store).out
    assert "KeyError: 'd' (mine.py, line 7)\n    This was measuring -d/-t, at sizes 32 to 64" in printed
    assert "score is NaN\n    This was measuring -ing, at sizes 32 to 64" in printed


@pytest.mark.parametrize(
    ("error", "change", "is_tried_again"),
    [
        ("OSError", {}, True),
        ("ValueError", {}, False),
        ("ValueError", {"name": "new"}, True),
        ("ValueError", {"seed": [1]}, True),
    ],
)
def test_a_failure_stands_only_if_it_is_the_learners_and_only_for_that_spec(
    tmp_path, store, monkeypatch, error, change, is_tried_again
):
    spec = scorer(tmp_path, f"exec('raise {error}') if 'BROKEN' in os.environ else 1")
    with monkeypatch.context() as broken:
        broken.setenv("BROKEN", "1")
        run(spec, store)
    results = run(spec | change, store)
    name = change.get("name", "small")
    assert value(results, f"SELECT verdict FROM orders WHERE sweep = '{name}'") == (
        "tied" if is_tried_again else "incomplete"
    )


def test_a_weight_of_an_affix_scorer_is_swept(tmp_path, store):
    results = run(scorer(tmp_path, "self.w", "w: Weight = 1.0", w=[0.25, 0.75]), store)
    assert results.sql("SELECT DISTINCT w, value FROM scores ORDER BY 1").fetchall() == [(0.25, 0.25), (0.75, 0.75)]


def test_tableaux_are_weighed_in_the_order_of_the_weights(tmp_path, store):
    results = run(spec_of(tmp_path, WEIGHTED.format(metric="Tableaux([[(0, 1)], None])"), a=9, b=[0, 1e3]), store)
    assert value(results, "SELECT list(DISTINCT value ORDER BY value) FROM scores") == [0.25, 0.5]


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("self.a", "a is a Weight"),
        ("Tableaux([[(1,)]])", "each with 2 numbers"),
        ("Tableaux([[(1, 2, 3)]])", "each with 2 numbers"),
        ("Tableaux([[(1, 2), (1,)]])", "each with 2 numbers"),
        ("Tableaux([(1, 2)])", "each with 2 numbers"),
        ("Tableaux(3)", "each with 2 numbers"),
        ("Tableaux([[('a', 'b')]])", "each with 2 numbers"),
        ("Tableaux([[(1, float('nan'))]])", "NaN or infinite"),
        ("'high'", "no number"),
        ("10 ** 400", "no number"),
    ],
)
def test_a_malformed_metric_fails_with_its_cause(tmp_path, store, metric, message):
    results = run(spec_of(tmp_path, WEIGHTED.format(metric=metric), a=[1, 2]), store)
    assert message in value(results, "SELECT DISTINCT error FROM trials")
    assert value(results, "SELECT DISTINCT verdict FROM orders") == "incomplete"
    assert results.robustness().to_dict()["verdict_shares"][0]["incomplete"] == 1


def test_a_check_is_made_behind_a_front_end(tmp_path, store):
    spec = scorer(tmp_path, 1, "def check(self, corpus): raise InputError('no good')", words="tp")
    with pytest.raises(sweeps.InputError, match="nursery: no good"):
        run(spec, store)


def test_two_front_ends_with_one_name_are_refused(tmp_path, store):
    write_files(tmp_path, {"a.py": FINDER, "b.py": FINDER.replace("[each]", "[[phone] for phone in each]")})
    with pytest.raises(sweeps.InputError, match=r'named "whole": .*a\.py and .*b\.py'):
        run(small_spec(learner={"words": [{"file": tmp_path / "a.py"}, {"file": tmp_path / "b.py"}]}), store)


def test_a_model_may_have_three_stages(tmp_path, store):
    first = """from sweeps import *
import numpy as np
class First(Learner):
    name, takes, item_kind = "first", Utterances, Allomorphs
    utterances: int = 1
    def fit(self, sample, rng): return {}
    def apply(self, sample, fit): return sample.take(np.arange(self.utterances))
"""
    write_files(tmp_path, {"first.py": first, "whole.py": FINDER + '    front_end = "heard"\n    heard: str = "all"'})
    words = {"file": tmp_path / "whole.py", "heard": ["all", {"file": tmp_path / "first.py", "utterances": [2, 3]}]}
    results = run(scorer(tmp_path, "sum(words.values())", words=words), store)
    found = results.sql(
        "SELECT words, words_heard, words_heard_utterances, max(value) FROM scores GROUP BY ALL ORDER BY ALL"
    )
    assert found.fetchall() == [("whole", "all", None, 64), ("whole", "first", 2, 2), ("whole", "first", 3, 3)]
    assert results.report(tmp_path / "report.html").exists()


def test_each_trial_has_the_versions_of_its_software(tmp_path, store):
    results = run(spec_of(tmp_path, "import pandas\n" + SCORER.format(score=1, members="")), store)
    versions = value(results, "SELECT DISTINCT versions FROM trials")
    assert versions["acquisition-sweeps"] == sweeps.__version__
    assert {"python", "numpy", "numba", "pandas"} < set(versions)


def test_a_worker_hands_back_what_it_has_when_its_time_is_up(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])

    def work(_, units):
        return [clock.append(clock.pop() + seconds) or seconds for seconds in units]

    events = InlinePool().map(work, None, iter([Batch([0.1, 0.1, 2, 2, 0.1], 0.5, time_limit=1.5)]))
    assert [(event.units, event.result) for event in events] == [(part, part) for part in ([0.1, 0.1, 2], [2], [0.1])]
