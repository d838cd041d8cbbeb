"""A learner that hears each word once makes one pass for all sizes of a history, in the order of drawing."""

import numpy as np
import pytest

from learners.vowels import inference
from learners.vowels.lexical.learner import LexicalDistributional
from sweeps.engine.feed import chains
from sweeps.plan.backlog import Backlog, sweep_key
from sweeps.plan.plan import make_plan
from sweeps.spec.spec import load_spec
from tests.examples import run, snapshot, value
from tests.sweeps.engine.test_chains import interrupt

FILTER = {"name": "lexical", "inference": "particles", "particles": 8, "phonotactics": True, "s_0": 1}


@pytest.fixture
def table(tmp_path):
    """Sixty words, sorted by their vowel."""
    rng = np.random.default_rng(0)
    rows = [
        f"{token},{consonant}{vowel},{consonant} {vowel},{vowel},{rng.normal(mean):.3f},{rng.normal():.3f}"
        for token, (vowel, mean) in enumerate([("a", 3)] * 30 + [("i", 7)] * 30)
        for consonant in rng.choice(list("bdgptkmns"), 1)
    ]
    (path := tmp_path / "words.csv").write_text("\n".join(["token,word,phones,vowel,x,y", *rows]))
    return str(path)


@pytest.fixture
def heard(monkeypatch):
    """The number of words that each step has heard."""
    counts, after_hearing = [], inference.after_hearing
    monkeypatch.setattr(inference, "after_hearing", lambda *all: counts.append(all[3] - all[2]) or after_hearing(*all))
    return counts


def spec_of(corpus, sizes, learner=FILTER, **data):
    data = {"corpus": corpus, "scheme": "nested", "sizes": sizes, "replicates": 2} | data
    return {"name": "passes", "data": data, "learners": [learner]}


def choices(results, size):
    query = f"SELECT replicate, sound, category FROM assignments WHERE size = {size} ORDER BY ALL"
    return results.rows(query), results.rows(f"SELECT metric, value FROM scores WHERE size = {size} ORDER BY ALL")


def test_one_pass_serves_every_size_with_the_rows_that_each_has_alone(tmp_path, table, heard):
    together = run(spec_of(table, [5, 20, 60]), tmp_path / "together")
    assert sum(heard) == 60 + 20  # the whole corpus has one replicate
    assert choices(run(spec_of(table, [60]), tmp_path / "alone"), 60) == choices(together, 60)
    evidence = "SELECT list(value ORDER BY iteration) FROM traces WHERE metric = 'log_evidence' AND replicate = 0"
    assert value(together, f"{evidence} AND size = 20") == value(together, f"{evidence} AND size = 60")[:20]


def test_each_scheme_has_its_order_and_a_stored_fit_keeps_it(tmp_path, store, table):
    spec = spec_of(table, [60], {"name": "imm", "inference": "greedy"}, scheme=["contiguous", "nested", "shuffled"])
    query = "SELECT list(value ORDER BY iteration) FROM traces WHERE metric = 'log_probability' GROUP BY scheme"
    assert len({tuple(trace) for (trace,) in run(spec, store).sql(query).fetchall()}) == 3
    spec |= {"items": {"a-i": {"contrast": ["a", "i"]}}}
    assert snapshot(run(spec, store), ["scores"]) == snapshot(run(spec, tmp_path / "at once"), ["scores"])


def test_a_pass_goes_on_after_an_interruption(tmp_path, store, monkeypatch, heard):
    monkeypatch.setattr(inference, "HEARINGS_PER_STEP", 8 * 7)
    monkeypatch.setattr(chains, "WORTH_SAVING_SECONDS", 0)
    spec, views = spec_of("vowel-lexicon", [10, 30, 50], replicates=1, scale="log"), ("scores", "lexical_items")
    undisturbed = snapshot(run(spec, tmp_path / "undisturbed"), views)
    interrupt(monkeypatch, spec, store, saves=2)
    interrupt(monkeypatch, spec, store, saves=3)
    assert snapshot(run(spec, store), views) == undisturbed
    assert sum(heard) == 2 * 50
    assert not list((store / "checkpoints").iterdir())


@pytest.mark.drill
def test_a_failed_size_does_not_stop_the_larger_ones(store, monkeypatch):
    measure = LexicalDistributional.measure
    monkeypatch.setattr(LexicalDistributional, "measure", lambda *all: measure(*all) if len(all[1]) != 20 else 1 / 0)
    results = run(spec_of("vowel-lexicon", [10, 20, 30], replicates=1), store)
    assert value(results, "SELECT list(status ORDER BY size) FROM trials") == ["done", "failed", "done"]


def test_a_generated_sample_that_a_user_has_changed_gets_a_pass_of_its_own(tmp_path, store, heard):
    (file := tmp_path / "mine.py").write_text(
        "from sweeps import Sounds, Transform\n"
        "class Centred(Transform):\n"
        "    name, takes = 'centred', Sounds\n"
        "    def transform(self, corpus, rng): return corpus.with_values(corpus.values - corpus.values.mean(0))\n"
    )
    run(spec_of("vowel-lexicon", [10, 30], replicates=1, transform={"file": file}), store)
    assert sorted(heard) == [10, 30]


def test_a_whole_corpus_is_another_trial_in_each_order(table):
    spec = spec_of(table, [60], scheme=["contiguous", "nested", "shuffled"])
    assert len(make_plan(load_spec(spec)).trials) == 3
    assert len(make_plan(load_spec(spec | {"learners": [{"name": "lexical"}]})).trials) == 1


def test_a_pass_is_estimated_once(store):
    stored = run(spec_of("vowel-lexicon", [5]), store).store
    plans = [make_plan(load_spec(spec_of("vowel-lexicon", sizes))) for sizes in ([4000, 4500, 5000], [5000])]
    several, one = (Backlog(plan, stored, sweep_key(plan)).work(False).seconds.sum() for plan in plans)
    assert several == pytest.approx(one, rel=0.01)
