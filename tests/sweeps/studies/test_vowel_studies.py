"""Feldman et al. (2013), from the computation. The tolerances are for means over the studies' replicates."""

import tomllib

import pytest

import sweeps
from sweeps.studies import STUDIES
from tests.examples import run, value

METRICS = ("categories", "pairwise_f", "vi", "word_f", "word_f_merged")
TOLERANCES = {"lexical": (2, 0.04, 0.25, 0.08, 0.08), "imm": (2, 0.05, 0.3), "gradient": (1.5, 0.04, 0.2)}
IN_SIMULATION_2 = {"lexical": (2, 0.04, 0.35, 0.1, 0.1), "imm": (2, 0.05, 0.35), "gradient": (1.5, 0.06, 0.35)}
PUBLISHED = {
    "vowel-overlap": {
        ("imm", "all", None): (10, 0.453, 3.195),
        ("gradient", "all", None): (6, 0.480, 2.677),
        ("imm", "men", None): (11, 0.699, 1.678),
        ("gradient", "men", None): (8, 0.727, 1.440),
    },
    "vowel-lexicon": {
        ("lexical", "all", 10): (11.9, 0.919, 0.671, 0.799, 0.854),
        ("imm", "all", None): (8, 0.519, 2.762),
        ("gradient", "all", None): (5.5, 0.545, 2.426),
    },
    "vowel-words": {
        ("lexical", "all", 1): (14, 0.719, 2.085, 0.908, 0.924),
        ("lexical", "all", 10): (13, 0.756, 1.803, 0.919, 0.933),
        ("lexical", "all", 100): (13, 0.755, 1.790, 0.901, 0.918),
        ("lexical", "all", 1_000): (12, 0.745, 1.765, 0.830, 0.919),
        ("lexical", "all", 10_000): (12, 0.709, 1.959, 0.610, 0.854),
        ("imm", "all", None): (6, 0.448, 2.949),
        ("gradient", "all", None): (6, 0.483, 2.699),
        ("lexical", "men", 1): (17, 0.851, 1.277, 0.978, 0.978),
        ("lexical", "men", 10): (16, 0.870, 1.120, 0.980, 0.980),
        ("lexical", "men", 100): (14, 0.883, 0.951, 0.948, 0.983),
        ("lexical", "men", 1_000): (13, 0.888, 0.826, 0.898, 0.973),
        ("lexical", "men", 10_000): (12, 0.868, 0.906, 0.668, 0.959),
        ("imm", "men", None): (11, 0.675, 1.760),
        ("gradient", "men", None): (8, 0.715, 1.516),
    },
}


def gaps(study, results):
    """The means that lie outside their tolerance."""
    query = f"SELECT learner, talkers, alpha_l, metric, mean FROM curves WHERE sweep = '{study}'"
    means = {tuple(key): mean for *key, mean in results.sql(query).fetchall()}
    tolerances = IN_SIMULATION_2 if study == "vowel-lexicon" else TOLERANCES
    return {
        (*key, metric): means[*key, metric]
        for key, published in PUBLISHED[study].items()
        for metric, theirs, tolerance in zip(METRICS, published, tolerances[key[0]], strict=False)
        if (*key, metric) in means and abs(means[*key, metric] - theirs) > tolerance
    }


@pytest.mark.drill
def test_english_words_help_tell_vowels_apart(real_data, store):
    spec = tomllib.loads(STUDIES["vowel-words"]) | {"name": "vowel-words"}
    spec |= {"learners": [{"name": "lexical"}, {"name": "gradient"}], "data": spec["data"] | {"talkers": "all"}}
    results = run(spec, store)
    assert value(results, "SELECT count(*) FROM trials WHERE status = 'done'") == 10
    assert not gaps("vowel-words", results)
    used = "SELECT spellings FROM lexical_items WHERE replicate = 0 AND lexical_item = 1"
    assert value(results, used).startswith("you")


@pytest.mark.drill
def test_minimal_pairs_hide_a_contrast_that_other_words_reveal(store):
    query = "SELECT learner, corpus, median(value) FROM scores WHERE metric = 'categories' GROUP BY ALL ORDER BY ALL"
    assert [row[2] for row in run("minimal-pairs", store).sql(query).fetchall()] == [3, 3, 4, 3]


@pytest.mark.drill
@pytest.mark.parametrize("study", PUBLISHED)
def test_tables_2_to_8(real_data, store, study):
    results = sweeps.run(study, store)
    assert value(results, "SELECT bool_and(status = 'done') FROM trials")
    assert not gaps(study, results)


@pytest.mark.drill
def test_phonotactics_expect_most_of_the_dictionarys_minimal_pairs(real_data, store):
    spec = tomllib.loads(STUDIES["vowel-phonotactics"])
    counter = spec["learners"][0] | {"whole_dictionary": True, "draws": 1}
    results = run({"data": spec["data"] | {"sizes": [10], "replicates": 1}, "learners": [counter]}, store)
    counts = "SELECT list(value ORDER BY phonotactics) FROM scores WHERE metric = '{}'"
    assert value(results, counts.format("minimal_pairs")) == [27_688] * 2
    assert value(results, counts.format("expected_pairs")) == pytest.approx([8_776, 20_257], rel=0.05)


@pytest.mark.drill
def test_one_hearing_loses_the_lexicons_advantage(real_data, store):
    spec = tomllib.loads(STUDIES["vowel-online"])
    learners = [{"name": name, "inference": ["gibbs", "greedy", "particles"]} for name in ("lexical", "imm")]
    results = run(spec | {"learners": learners, "data": spec["data"] | {"sizes": [1000]}}, store)
    query = "SELECT inference, sum(if(learner = 'lexical', mean, -mean)) FROM curves WHERE metric = 'pairwise_f'"
    advantages = dict(results.sql(f"{query} GROUP BY ALL").fetchall())
    assert max(advantages["greedy"], advantages["particles"]) < advantages["gibbs"] / 2
