import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from learners.convergence import split_r_hat
from learners.segmenters.adaptor.decoding import most_frequent
from learners.segmenters.adaptor.sampling import pitman_yor
from learners.segmenters.seating.restaurants import RESTAURANT
from tests.learners.posteriors import assert_samples_from
from tests.learners.segmenters.adaptor.enumeration import Story
from tests.learners.segmenters.adaptor.examples import FIXED, OWN, parser_of, rules_of


def draws_and_weights(grammar, lines, passes, preset=FIXED, type_moves=0):
    rules = rules_of(grammar)
    parser, problem, rng = parser_of(rules, lines, preset, type_moves)
    parameters = {name: (a, b) for name, a, b in problem.compiled.categories}
    weights, log_probabilities = Story(rules, lines, parameters, learns_rules=preset.learns_rules).posterior()
    draws, traced = [], set()
    for number in range(passes):
        traced.add(round(parser.run_pass(number, rng)[0], 9))
        word_starts = np.flatnonzero(parser.word_ends()) + 1
        draws.append((tuple(word_starts.tolist()), tuple(parser.seating.restaurants["tables"].tolist())))
    assert max(np.abs(log_probabilities - value).min() for value in traced) < 1e-7
    return draws, weights


@pytest.mark.parametrize(
    ("grammar", "lines"),
    [
        ("U-T-Phon", ["abab", "ab", "ba"]),
        pytest.param("U-X-T-X-Phon", ["aba", "ab"], marks=pytest.mark.drill),
        pytest.param("phonotactic", ["abab", "ab"], marks=pytest.mark.drill),
        ("left recursion", ["aba", "ab"]),
        pytest.param("centre embedding", ["abaa", "aa"], marks=pytest.mark.drill),
        pytest.param("plain words", ["abab", "ab"], marks=pytest.mark.drill),
        pytest.param("U-X-T-X-X-Phon", ["aa", "aa"], marks=pytest.mark.drill),
        pytest.param("colloc3-syll", ["ab", "a"], marks=pytest.mark.drill),
        pytest.param("stem-suffix", ["aba", "ab"], marks=pytest.mark.drill),
        pytest.param("right recursion", ["abab", "ab"], marks=pytest.mark.drill),
        pytest.param("a root below itself", ["aab", "ab"], marks=pytest.mark.drill),
    ],
)
def test_the_chain_samples_the_exact_posterior(grammar, lines):
    assert_samples_from(*draws_and_weights(grammar, lines, 24_000))


@pytest.mark.drill
def test_rule_probabilities_can_stay_fixed():
    assert_samples_from(
        *draws_and_weights(
            "left recursion", ["aba", "ab"], 24_000, FIXED._replace(learns_rules=False, shuffles_first_pass=False)
        )
    )


@pytest.mark.parametrize(
    ("grammar", "lines"),
    [
        ("colloc", ["ab", "ab", "ab"]),
        pytest.param("U-T-Phon", ["abab", "ab", "ab"], marks=pytest.mark.drill),
        pytest.param("U-T-Phon", ["aaa", "aa", "aa"], marks=pytest.mark.drill),
        pytest.param("U-X-T-X-Phon", ["ab", "ab"], marks=pytest.mark.drill),
        pytest.param("colloc", ["abab", "ab"], marks=pytest.mark.drill),
        pytest.param("phonotactic", ["aba", "aba", "ab"], marks=pytest.mark.drill),
    ],
)
def test_type_moves_keep_the_posterior(grammar, lines):
    """They are many, so that they and not the other moves decide where the chain is."""
    assert_samples_from(*draws_and_weights(grammar, lines, 10_000, type_moves=10))


@pytest.mark.parametrize("learns_rules", [True, False])
@pytest.mark.parametrize("grammar", [*OWN, "stem-suffix", "colloc"])
def test_every_state_of_a_chain_has_the_probability_of_a_seating(grammar, learns_rules):
    draws, weights = draws_and_weights(grammar, ["aab", "ab"], 150, FIXED._replace(learns_rules=learns_rules))
    assert set(draws) <= set(weights)


def test_the_parameters_follow_their_posterior():
    seated = [60, 30, 22, 9, 9, 5, 5, 4, 3, 3, 2, 2, 2, 1, 1, 1, 1, 1, 1]
    a, log_b = np.meshgrid(np.linspace(0.0025, 0.9975, 200), np.linspace(-600, 6, 12_000), sparse=True)
    b = np.exp(log_b)
    density = 0.01 * log_b - b / 100 + sum(np.log(b + k * a) for k in range(1, len(seated)))
    density += sum(np.log(k - a) for size in seated for k in range(1, size))
    density = np.exp(density - sum(np.log(b + k) for k in range(1, sum(seated))))
    density /= density.sum()

    sizes, restaurants = pitman_yor.empty_sizes(1, 100), np.zeros(1, RESTAURANT)
    for place, (size, tables) in enumerate(Counter(seated).items()):
        sizes.tables[0, size], sizes.present[0, place], sizes.present_count[0] = tables, size, place + 1
    restaurants[0], stream, draws = (sum(seated), len(seated), 0.5, 1), np.ones(1, np.uint64), []
    for _ in range(100_000):
        pitman_yor.resample_parameters(restaurants[0], sizes, 0, stream)
        draws.append((restaurants["discount"][0], restaurants["concentration"][0] > 0.5))
    batches = np.array(draws).reshape(20, -1, 2).mean(axis=1)
    exact = [(density * a).sum(), (density * (b > 0.5)).sum()]
    assert (np.abs(batches.mean(axis=0) - exact) < 4 * batches.std(axis=0, ddof=1) / math.sqrt(20)).all()


@given(st.lists(st.lists(st.booleans(), min_size=11, max_size=11), min_size=1, max_size=9))
def test_decoding_takes_each_utterances_commonest_segmentation(samples):
    parts = [slice(0, 3), slice(3, 11)]
    slow = [end for part in parts for end in Counter(tuple(each[part]) for each in samples).most_common(1)[0][0]]
    assert most_frequent(np.packbits(samples, axis=1), np.array([0, 3, 11])).tolist() == slow


def test_r_hat_tells_chains_that_agree_from_chains_that_do_not():
    noise = np.random.default_rng(0).normal(size=(2, 1_000))
    assert split_r_hat(noise) == pytest.approx(1, abs=0.01)
    assert split_r_hat(noise + np.array([[0], [3]])) > 1.5
    assert split_r_hat(noise + np.linspace(0, 6, 1_000)) > 1.5
