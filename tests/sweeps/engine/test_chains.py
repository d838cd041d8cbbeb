"""Chains are tasks of their own, and go on from their checkpoints to the same rows."""

import pickle

import numpy as np
import pyarrow as pa
import pytest

import sweeps
from learners.segmenters.adaptor.learner import AdaptorGrammar
from learners.vowels.imm import InfiniteMixture
from learners.vowels.lexical.learner import LexicalDistributional
from storage.checkpoints import Checkpoints
from storage.corpora.sampling import as_samples
from sweeps.engine.worker import chains
from sweeps.engine.worker.measurements import Malformed
from sweeps.engine.worker.states import packed, unpacked
from sweeps.plan.plan import make_plan
from sweeps.spec.spec import load_spec
from tests.examples import command, run, snapshot, value, write_files

WALK = """from pathlib import Path
from collections import Counter
from sweeps import *
class Walk(Sampler):
    name, takes, item_kind = "walk", Utterances, Allomorphs
    tables, sample_metrics = {{"ends": {{"chain": int, "end": float}}}}, {{"mean": ""}}
    iterations: int = 4
    chains: int = 2
    def init(self, data, rng): return {{"at": 0.0, "seen": Counter()}}
    def step(self, data, state, iteration, rng):
        state["at"] += rng.normal() + float(Path(__file__).with_name("drift").read_text())
        {more}
        return state
    def finish(self, data, chains):
        return {{"ends": {{"chain": list(range(len(chains))), "end": [each["at"] for each in chains]}}}}
    def measure(self, sample, fit): return {{"mean": sum(fit["ends"]["end"]) / len(fit["ends"]["end"])}}
"""
CUTTER = """import numpy as np
from sweeps import *
class Cutter({bases}):
    name = "cutter"
    iterations: int = 3
    def init(self, speech, rng): return np.zeros(len(speech.phones), bool)
    def step(self, speech, ends, iteration, rng): return ends | (rng.random(len(ends)) < 0.1)
    def finish(self, speech, chains): return Segmentation(chains[0], {{}})
"""


def spec_of(corpus, **learner):
    return {"name": "chained", "data": {"corpus": corpus, "sizes": [40], "replicates": 1}, "learners": [learner]}


def walk(folder, more="", drift=0, **parameters):
    write_files(folder, {"walk.py": WALK.format(more=more), "drift": str(drift)})
    return spec_of("nursery", file=folder / "walk.py", **parameters)


def counted_steps(monkeypatch, learner):
    steps, step = [], learner.step
    monkeypatch.setattr(learner, "step", lambda *arguments: steps.append(arguments[3]) or step(*arguments))
    return steps


def interrupt(monkeypatch, spec, store, saves):
    """Runs with a checkpoint after every step, until so many are saved."""
    save, saved = Checkpoints.save, []

    def save_and_stop(self, checkpoint):
        saved.append(save(self, checkpoint))
        if len(saved) == saves:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(chains, "CHECKPOINT_SECONDS", 0)
        patch.setattr(Checkpoints, "save", save_and_stop)
        with pytest.raises(KeyboardInterrupt):
            run(spec, store)


@pytest.mark.parametrize(
    ("learner", "corpus", "more", "view"),
    [
        (AdaptorGrammar, "nursery", {"grammar": "U-X-T-X-Phon"}, "segmentations"),
        (InfiniteMixture, "vowel-tokens", {}, "assignments"),
        (LexicalDistributional, "vowel-lexicon", {}, "lexical_items"),
    ],
)
def test_a_fit_goes_on_from_its_checkpoint_to_the_same_rows(tmp_path, store, monkeypatch, learner, corpus, more, view):
    spec, views = spec_of(corpus, name=learner.name, iterations=8, **more), ("scores", "traces", view)
    steps = counted_steps(monkeypatch, learner)
    undisturbed = snapshot(run(spec, tmp_path / "undisturbed"), views)
    step_count = len(steps)
    interrupt(monkeypatch, spec, store, saves=3)
    interrupt(monkeypatch, spec, store, saves=2)
    assert snapshot(run(spec, store), views) == undisturbed
    assert len(steps) == 2 * step_count  # none was taken twice
    assert not list((store / "checkpoints").iterdir())


def test_the_engine_gives_what_the_learner_gives_alone(store):
    plan = make_plan(load_spec(spec := spec_of("nursery", name="adaptor", iterations=6, chains=3)))
    sample = as_samples(plan.trials.samples)[0].draw(plan.corpora[0].data)
    rng = np.random.default_rng(plan.trials.streams(0, np.array([0]))[0])
    traces = AdaptorGrammar(iterations=6, chains=3).fit(sample, rng)["traces"]
    stored = run(spec, store).sql("SELECT metric, chain, iteration, value FROM traces").fetchall()
    assert set(stored) == set(zip(*(traces[name] for name in ("metric", "chain", "iteration", "value")), strict=True))


def test_more_chains_extend_a_finished_fit(tmp_path, store, monkeypatch):
    steps, views = counted_steps(monkeypatch, AdaptorGrammar), ("scores", "traces", "segmentations")
    run(spec_of("nursery", name="adaptor", iterations=5), store)
    extended = run(more := spec_of("nursery", name="adaptor", iterations=5, chains=[1, 5]), store)
    assert len(steps) == 5 * 5
    assert snapshot(extended, views) == snapshot(run(more, tmp_path / "fresh"), views)
    assert len(steps) == 2 * 5 * 5  # there too, the two fits share their first chain


def test_a_damaged_checkpoint_only_costs_time(tmp_path, store, monkeypatch):
    interrupt(monkeypatch, spec := walk(tmp_path), store, saves=1)
    (file,) = (store / "checkpoints").iterdir()
    file.write_bytes(file.read_bytes().replace(b'"iterations": 1', b'"iterations": 2'))
    assert snapshot(run(spec, store), ["ends"]) == snapshot(run(spec, tmp_path / "fresh"), ["ends"])


def test_no_chain_outlives_a_change_to_what_it_read(tmp_path, store, monkeypatch):
    run(walk(tmp_path), store)
    interrupt(monkeypatch, walk(tmp_path, chains=4), store, saves=2)
    changed = run(spec := walk(tmp_path, drift=100, chains=4), store)
    assert snapshot(changed, ["ends"]) == snapshot(run(spec, tmp_path / "fresh"), ["ends"])
    assert value(changed, 'SELECT count(*), min("end") > 300 FROM ends') == (4, True)


def test_a_fit_from_stored_chains_knows_what_they_read(tmp_path, store):
    run(walk(tmp_path), store)
    run(walk(tmp_path, chains=1), store)  # this takes no step, and so never opens the file
    assert value(run(walk(tmp_path, drift=100, chains=1), store), 'SELECT "end" FROM ends') > 300


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("1 / (iteration - 2)", "ZeroDivisionError: division by zero (walk.py, line 12)"),
        ("return", "step must return the chain's state"),
        ("state['seen'] = {1}", "a set would come back in another order"),
        ("state['seen'] = Path()", "it has an object of the class"),
        ("state['seen'] = [part := rng.random(4), part[1:]]", "an array and a view of it"),
    ],
)
def test_a_chain_that_fails_fails_its_trials(tmp_path, store, more, message):
    results = run(walk(tmp_path, more, chains=[2, 3]), store)
    count, error = value(results, "SELECT count(*), error FROM trials WHERE status = 'failed' GROUP BY ALL")
    assert (count, message in error) == (2, True)


def test_a_sampler_needs_a_chain(tmp_path, store):
    with pytest.raises(sweeps.InputError, match="chains: give a whole number from 1"):
        run(walk(tmp_path, chains=0), store)


@pytest.mark.parametrize("bases", ["Sampler, Segmenter", "Segmenter, Sampler"])
def test_a_users_sampler_may_be_a_segmenter(tmp_path, store, monkeypatch, bases):
    write_files(tmp_path, {"cutter.py": CUTTER.format(bases=bases), "corpus.txt": "abc def\nghi jkl\n"})
    spec = spec_of("nursery", name="affix", words={"file": tmp_path / "cutter.py"})
    interrupt(monkeypatch, spec, store, saves=1)
    assert snapshot(run(spec, store), ["lexicons"]) == snapshot(run(spec, tmp_path / "fresh"), ["lexicons"])
    ended = command("segment", tmp_path / "corpus.txt", "--learner", tmp_path / "cutter.py")
    assert ended.out.replace(" ", "") == "abcdef\nghijkl\n"


def test_a_stored_state_cannot_run_code():
    same = np.arange(3)
    first, second = unpacked(packed([same, same]))
    assert first is second
    with pytest.raises(Malformed, match="it has print"):
        unpacked(pa.compress(pickle.dumps(print), "zstd", asbytes=True))


def test_checkpoints_outlive_a_passing_fault_of_the_fit(tmp_path, store, monkeypatch):
    spec, steps = spec_of("vowel-tokens", name="imm", iterations=4), counted_steps(monkeypatch, InfiniteMixture)
    with monkeypatch.context() as patch:
        patch.setattr(chains, "CHECKPOINT_SECONDS", 0)
        patch.setattr(InfiniteMixture, "finish", lambda *_: open(tmp_path / "absent"))  # noqa: SIM115
        run(spec, store)
    assert value(run(spec, store), "SELECT status FROM trials") == "done"
    assert steps == [0, 1, 2, 3, 3]


def test_a_samplers_own_fit_is_not_passed_over(tmp_path, store):
    spec = walk(tmp_path)
    with (tmp_path / "walk.py").open("a") as file:
        file.write('    def fit(self, sample, rng): return {"ends": {"chain": [0], "end": [7.0]}}')
    assert value(run(spec, store), "SELECT value FROM scores") == 7
