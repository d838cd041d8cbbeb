"""Small sweeps stay in this process, and Ray gets whatever proves not to be small."""

import time
from contextlib import nullcontext

import pytest

import sweeps
from cluster.events import InlinePool
from learners.affixes.maxent import AffixLearner
from sweeps.engine import pools
from sweeps.engine.feed import blocks
from sweeps.engine.worker import harvest
from tests.examples import fit_count, run, small_spec, snapshot


@pytest.fixture
def starts(monkeypatch):
    started = []
    monkeypatch.setattr(pools, "ray_pool", lambda *_: started.append(True) or nullcontext(InlinePool()))
    return started


@pytest.mark.parametrize(
    ("learner", "count"), [({}, 0), ({"timeout": 60}, 1), ({"words": {"name": "tp", "timeout": 60}}, 1)]
)
def test_ray_starts_only_where_it_is_needed(store, starts, learner, count):
    sweeps.run(small_spec(learner=learner), store)
    assert len(starts) == count


def test_trials_that_prove_slow_move_to_ray(store, starts, monkeypatch):
    monkeypatch.setattr(pools, "SECONDS_TO_JUDGE", 0)
    monkeypatch.setattr(pools, "MAX_SECONDS_HERE", 0.5)
    fit = AffixLearner.fit
    monkeypatch.setattr(AffixLearner, "fit", lambda *given: time.sleep(0 if starts else 0.5) or fit(*given))
    assert fit_count(sweeps.run(small_spec(), store)) == 9
    assert len(starts) == 1


def test_rows_do_not_depend_on_who_encodes_them_or_on_the_size_of_blocks(tmp_path, starts, monkeypatch):
    views = ("scores", "onsets", "orders", "lexicons")
    spec = small_spec(seed=[1, 2, 3], learner={"w_mono": [-28, -20, -10], "words": ["gold", "tp"]})
    whole = snapshot(run(spec, tmp_path / "whole"), views)
    monkeypatch.setattr(harvest, "MOST_SEGMENT_BYTES", 100_000)
    monkeypatch.setattr(blocks, "MAX_BLOCK_CELLS", 60)
    monkeypatch.setattr(blocks, "MAX_HELD_CELLS", 0)
    run(small_spec(seed=2, learner={"w_mono": -20}), tmp_path / "parts")  # one setting amid a block is not due
    parts = sweeps.run(spec, tmp_path / "parts")
    assert snapshot(parts, views) == whole
