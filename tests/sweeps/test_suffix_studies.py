"""Breiss et al. (2025), section 8, from the computation."""

import json

import pytest

import sweeps
from tests.examples import command, finish, run, start, value

TABLE_27 = {
    **{"-z": 0.9997, "-ɪŋ": 0.999, "-i": 0.966, "-t": 0.927, "-s": 0.906},
    **{"s-": 0.757, "-d": 0.726, "b-": 0.492, "-ɚ": 0.476, "k-": 0.297},
}


@pytest.fixture(scope="module")
def suffix_order(real_data, tmp_path_factory):
    store = tmp_path_factory.mktemp("suffix-order")
    return store, finish(start("run", "suffix-order", "--store", store))


def test_suffix_order_prints_the_infant_order(suffix_order):
    store, ended = suffix_order
    assert ended.status == 0, ended.err
    assert "191 done" in ended.out
    assert "Predicted order: -z/-s > -ɪŋ > -d/-t\nVerdict on the expected order: holds\nFits the infant" in ended.out
    assert f"{value(sweeps.open(store), 'SELECT onset FROM onsets WHERE item = $$-ɪŋ$$'):.1f}" in ended.out


def test_table_27(suffix_order):
    query = "SELECT affix, score FROM affix_counts WHERE fraction = 1 AND length <= 2 ORDER BY score DESC LIMIT 10"
    rows = json.loads(command("sql", query, "--store", suffix_order[0], "--format", "json").out)
    assert [row["affix"] for row in rows] == list(TABLE_27)
    assert [row["score"] for row in rows] == pytest.approx(list(TABLE_27.values()), abs=0.001)


def test_the_parses_of_shared(suffix_order):
    parses = sweeps.open(suffix_order[0]).parses(["ʃerd"]).filter("fraction = 1")
    probabilities = dict(parses.project("affix, probability").fetchall())
    assert len(probabilities) == 9
    assert (probabilities["-d"], probabilities[None]) == pytest.approx((0.726, 0.274), abs=0.001)


def test_nonce_scores_on_the_whole_corpus(suffix_order):
    rows = sweeps.open(suffix_order[0]).sql("SELECT item, value FROM scores WHERE fraction = 1 AND metric = 'nonce'")
    expected = {"-z": 0.9994, "-ɪŋ": 0.9981, "-i": 0.9535, "-t": 0.9223, "-s": 0.8998, "-d": 0.6117}
    assert {item: score for item, score in rows.fetchall() if item in expected} == pytest.approx(expected, abs=1e-4)


def test_neither_cue_alone_gives_the_infant_order_on_pearl_brent(real_data, store):
    results = run("suffix-weights", store)
    query = "SELECT count(*) FROM orders WHERE corpus = 'pearl-brent' AND verdict = 'holds' AND {}"
    assert value(results, query.format("w_mono = -28 AND w_terminus = -5 AND w_reliability = -13")) == 1
    assert value(results, query.format("w_terminus = 0")) == 0
    assert value(results, query.format("w_reliability = 0")) == 0
