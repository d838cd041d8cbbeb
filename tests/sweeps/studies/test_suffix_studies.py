"""Breiss et al. (2025), section 8, from the computation."""

import json
import tomllib

import pytest
from scipy.stats import fisher_exact

import sweeps
from sweeps.studies import STUDIES
from tests.examples import command, finish, run, start, value

# Of 100 redraws in an independent implementation, in how many the order holds.
HOLDS_IN_100 = {
    ("shuffled", "score"): 100,
    ("shuffled", "nonce"): 100,
    ("contiguous", "score"): 97,
    ("contiguous", "nonce"): 96,
}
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


def test_table_29(suffix_order):
    query = "SELECT affix, sum(utterances) FROM peripheral_affixes WHERE fraction = 1 GROUP BY affix"
    found = dict(sweeps.open(suffix_order[0]).sql(query).fetchall())
    assert [found[affix] for affix in ("-t", "-s", "-z", "-d", "-ɪŋ")] == [3_292, 1_373, 1_273, 979, 776]


def test_the_flat_model_learns_ing_first(real_data, store):
    spec = tomllib.loads(STUDIES["flat-order"]) | {"learners": [{"name": "jpsd", "d": 1.64}]}
    spec["data"] |= {"fractions": ["1/64", "1/16", "1/4", 1], "replicates": 4}
    assert value(run(spec, store), "SELECT ordering FROM orders").startswith("-ɪŋ > ")


def test_the_robustness_study_recovers_the_known_answer_within_sampling_error(real_data, store):
    spec = tomllib.loads(STUDIES["suffix-robustness"]) | {"seed": {"from": 1, "to": (seeds := 8)}}
    spec["learners"] = [{"name": "affix", "w_mono": [-28.5, -28, -27.5]}]
    results = run(spec, store)
    for (scheme, metric), theirs in HOLDS_IN_100.items():
        where = f"scheme = '{scheme}' AND metric = '{metric}' AND threshold = 0.5 AND crossing = 'sustained'"
        ours = value(results, f"SELECT count(*) FILTER (verdict = 'holds') FROM specifications WHERE {where}")
        assert fisher_exact([[ours, seeds - ours], [theirs, 100 - theirs]]).pvalue > 0.005
    published = "SELECT scheme, min(matched), max(matched) FROM likelihoods WHERE w_mono = -28 GROUP BY 1 ORDER BY 1"
    contiguous, shuffled = results.sql(published).fetchall()
    assert (contiguous[2], shuffled[1]) == (9, 10)
    chance = value(results, "SELECT evidence / bayes_factor, held_out_chance FROM evidence LIMIT 1")
    assert chance == pytest.approx((0.0007466, 0.0947), rel=5e-4)
    likelihood = value(results, "SELECT avg(likelihood) FROM likelihoods WHERE w_mono = -28 AND scheme = 'shuffled'")
    assert likelihood / chance[0] == pytest.approx(71, rel=0.3)  # the standard error of eight seeds is about 12%
    assert {"-ɚ", "-li", "ʌn-", "s-", "ɪŋ-"} <= set(value(results, "SELECT list(item) FROM next_experiments"))


def test_cross_language_ranks_affixes_under_both_definitions(real_data, store):
    ended = command("run", "cross-language", "--store", store, "--inline")
    query = "SELECT list(m ORDER BY reliability) FROM affix_counts WHERE corpus = 'italian' AND affix = '-o'"
    bound, free = value(sweeps.open(store), query)
    assert bound > free > 0
    assert ended.out.partition("Candidate affixes")[2].count("italian") == 2
