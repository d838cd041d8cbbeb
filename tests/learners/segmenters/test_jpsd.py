import math
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import minimize

from learners.segmenters.jpsd.candidates import LONGEST_WORD, candidates_of
from learners.segmenters.jpsd.learner import Jpsd
from learners.segmenters.jpsd.objective import Objective
from learners.segmenters.jpsd.owlqn import minimise
from tests.examples import utterances

LINES, VOWELS, D = ["kIti", "DxkIti", "Dxdcg", "kIti"], "Iixc", 1.55


def objective_of(lines):
    sample = utterances(*lines, vowels=VOWELS)
    candidates = candidates_of(sample.speech(), len(lines))
    return candidates, Objective(candidates, D)


def segmentations(line):
    for mask in range(2 ** (len(line) - 1)):
        cuts = [0, *(place for place in range(1, len(line)) if mask >> (place - 1) & 1), len(line)]
        yield [line[start:end] for start, end in pairwise(cuts)]


def shape(word):
    pattern = "".join("V" if phone in VOWELS else "C" for phone in word)
    first, last = pattern[: pattern.find("V") + 1] or pattern, pattern[max(pattern.rfind("V"), 0) :]
    return word[-1], len(word), pattern.count("V"), first, last


def test_the_objective_at_zero_has_the_reference_value():
    candidates, objective = objective_of(LINES)
    assert objective.word_count + candidates.pool_sizes.sum() == 33
    assert objective(np.zeros(objective.size), np.empty(objective.size)) == pytest.approx(58.0908215803, abs=1e-9)


def test_the_objective_its_gradient_and_viterbi_equal_an_enumeration():
    candidates, objective = objective_of(LINES)
    theta, words = np.random.default_rng(0).normal(size=objective.size), objective.word_count
    places, position = {}, 0
    for line in LINES:
        for start in range(len(line)):
            for end in range(start + 1, min(start + LONGEST_WORD, len(line)) + 1):
                kind = candidates.lattice.kinds[candidates.phone_places[position + start], end - start - 1]
                places[line[start:end]] = int(kind)
        position += len(line)
    features = {
        word: candidates.features[candidates.shape_of_word[kind] if kind < words else kind - words]
        for word, kind in places.items()
    }
    pairs = {(family, value, features[word][family]) for word in places for family, value in enumerate(shape(word))}
    assert max(Counter(pair[:2] for pair in pairs).values()) == max(Counter(pair[2] for pair in pairs).values()) == 1

    def weighed(weights, line):
        own = {
            w: math.exp(weights[words + features[w]].sum() + weights[:words][k : k + 1].sum())
            for w, k in places.items()
        }
        q, total = 1 / (1 + math.exp(-weights[-1])), sum(own.values())
        return [
            ((1 - q) / q * math.prod(q * own[word] / total * math.exp(-(len(word) ** D)) for word in parse), parse)
            for parse in segmentations(line)
        ]

    def slow(weights):
        return -sum(math.log(sum(weight for weight, _ in weighed(weights, line))) for line in LINES)

    gradient = np.empty(objective.size)
    assert objective(theta, gradient) == pytest.approx(slow(theta))
    differences = [(slow(theta + step) - slow(theta - step)) / 2e-5 for step in 1e-5 * np.eye(objective.size)]
    assert gradient == pytest.approx(differences, abs=1e-6)
    best = [len(word) for line in LINES for word in max(weighed(theta, line))[1]]
    assert np.diff(np.flatnonzero(objective.word_ends(theta)), prepend=-1).tolist() == best


def test_a_long_utterance_keeps_its_value_and_gradient():
    _, objective = objective_of(["kItiDxdcgx" * 50])
    theta, gradient, spare = np.zeros((3, objective.size))
    direction = np.random.default_rng(0).normal(size=objective.size) * 1e-6
    assert 745 < objective(theta, gradient) < np.inf  # its exponential would underflow
    change = objective(direction, spare) - objective(-direction, spare)
    assert change / 2 == pytest.approx(gradient @ direction, rel=1e-5)


def test_the_optimiser_finds_a_sparse_minimum_within_the_signs():
    rng = np.random.default_rng(0)
    design, target, signs = rng.normal(size=(40, 12)), rng.normal(size=40), np.repeat([1, -1], 6).astype(np.int8)

    def smooth(x, gradient):
        gradient[:] = design.T @ (design @ x - target)
        return ((design @ x - target) ** 2).sum() / 2

    bounds = [(0, None) if sign > 0 else (None, 0) for sign in signs]
    slow = minimize(lambda x: smooth(x, np.empty(12)) + signs @ x, np.zeros(12), bounds=bounds)
    found, _ = minimise(smooth, signs, np.ones(12))
    assert found == pytest.approx(slow.x, abs=1e-3)
    assert 0 < np.count_nonzero(found) < 12


@pytest.mark.parametrize(
    ("d", "token_f", "affix_f"), [(1.55, (0.85, 0.865), (0.36, 0.40)), (1.64, (0.75, 0.81), (0.53, 0.58))]
)
def test_pearl_brent_falls_in_the_bands(pearl_brent, d, token_f, affix_f):
    learner = Jpsd(d=d)
    scores = learner.measure(pearl_brent, learner.fit(pearl_brent, None))
    assert token_f[0] <= scores["token_f"] <= token_f[1]
    assert affix_f[0] <= scores["affix_f"] <= affix_f[1]
