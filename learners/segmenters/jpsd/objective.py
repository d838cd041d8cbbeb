"""The smooth part of the objective, and its gradient.

    p(w) = exp(θ·f(w)) / Z over the candidates,  q = sigmoid(s)
    Q(utterance) = Σ over segmentations of (1 − q)·qⁿ⁻¹·Π p(wᵢ)·exp(−|wᵢ|^d)

With expected counts c(w), N = Σ c(w) and U utterances, the gradient of −Σ log Q is
Σ_w (N·p(w) − c(w))·f(w) for θ, and U − N·(1 − q) for s. Weights are laid out as words, shape features, s.
"""

import math
from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array
from learners.kernels.compiler import inlined, kernel
from learners.segmenters.jpsd.candidates import LONGEST_WORD, Candidates
from learners.segmenters.jpsd.lattice import KIND, best_words, log_likelihood


class _Work(NamedTuple):
    kinds: Array  # KIND records
    scores: Array  # (shapes,) exp(θ·f) without a word's own weight
    masses: Array  # (shapes,) Σ exp(word's own weight) over its candidates
    penalties: Array  # (shapes,) exp(−|w|^d)
    rests: Array


class Objective:
    def __init__(self, candidates: Candidates, d: float) -> None:
        self._candidates = candidates
        self.word_count = len(candidates.shape_of_word)
        feature_count = int(candidates.features.max()) + 1
        self.size = self.word_count + feature_count + 1
        shape_count = len(candidates.pool_sizes)
        longest_utterance = np.diff(candidates.lattice.offsets).max()
        penalties = np.array([math.exp(-(length**d)) for length in range(LONGEST_WORD + 1)])
        self._work = _Work(
            kinds=np.zeros(self.word_count + shape_count + LONGEST_WORD, KIND),
            scores=np.zeros(shape_count),
            masses=np.zeros(shape_count),
            penalties=penalties[candidates.lengths],
            rests=np.zeros((3, longest_utterance + LONGEST_WORD + 1)),
        )

    def __call__(self, weights: Array, gradient: Array) -> float:
        return _evaluate(self._candidates, self._work, weights, gradient)

    def word_ends(self, weights: Array) -> Array:
        self(weights, np.empty(self.size))  # this sets the weight of each kind
        lattice = self._candidates.lattice
        best = self._work.rests[0]
        taken = np.zeros(len(best), np.int64)
        ends = np.zeros(lattice.offsets[-1], bool)
        with np.errstate(divide="ignore"):
            log_weights = np.log(self._work.kinds["weight"])
        best_words(lattice, log_weights, best, taken, ends)
        return ends[self._candidates.phone_places]


def moved_weights(weights: Array, old: Candidates, new: Candidates, training_phones: int) -> Array:
    """Two sets of candidates from the same training speech number its words and features in their own ways."""
    _, places = np.unique(old.phone_places[:training_phones], return_index=True)
    old_kinds, new_kinds = (each.lattice.kinds[each.phone_places[places]] for each in (old, new))
    word_count, shape_count = len(old.shape_of_word), len(old.pool_sizes)
    new_kind_of = np.full(word_count + shape_count + LONGEST_WORD, -1)
    new_kind_of[old_kinds] = new_kinds
    kinds = np.flatnonzero(new_kind_of[: word_count + shape_count] >= 0)

    def features(candidates: Candidates, kinds: Array) -> Array:
        shape_of_kind = np.append(candidates.shape_of_word, np.arange(len(candidates.pool_sizes)))
        return word_count + candidates.features[shape_of_kind[kinds]]

    moved = np.zeros(word_count + new.features.max() + 2)
    moved[new_kind_of[:word_count]], moved[-1] = weights[:word_count], weights[-1]
    moved[features(new, new_kind_of[kinds])] = weights[features(old, kinds)]
    return moved


@inlined
def _boost(weight: float) -> float:
    return math.exp(weight) if weight else 1.0  # most are 0


@kernel
def _evaluate(candidates: Candidates, work: _Work, theta: Array, gradient: Array) -> float:
    shape_of = candidates.shape_of_word
    word_count = len(shape_of)
    pools = work.kinds[word_count:]
    scores, masses = work.scores, work.masses
    for shape, size in enumerate(candidates.pool_sizes):
        masses[shape] = size
    for word in range(word_count):
        masses[shape_of[word]] += _boost(theta[word])
    partition = 0.0
    for shape, features in enumerate(candidates.features):
        harmony = 0.0
        for feature in features:
            harmony += theta[word_count + feature]
        scores[shape] = math.exp(harmony)
        partition += masses[shape] * scores[shape]

    going_on = 1 / (1 + math.exp(-theta[-1]))
    for shape in range(len(scores)):
        pools[shape].weight = going_on * work.penalties[shape] * scores[shape] / partition
        pools[shape].count = 0
    for word in range(word_count):
        work.kinds[word].weight = pools[shape_of[word]].weight * _boost(theta[word])
        work.kinds[word].count = 0
    utterances = candidates.lattice.repeats.sum()
    # Each word brought a q, so each utterance trades one for a 1 − q: their ratio is exp(−s).
    value = utterances * theta[-1] - log_likelihood(candidates.lattice, work.kinds, work.rests)

    tokens = 0.0
    for shape in range(len(scores)):
        pools[shape].count *= pools[shape].weight
    for word in range(word_count):
        gradient[word] = -work.kinds[word].count * work.kinds[word].weight
        pools[shape_of[word]].count -= gradient[word]
    for shape in range(len(scores)):
        tokens += pools[shape].count
    gradient[word_count:] = 0
    for shape, features in enumerate(candidates.features):
        scores[shape] *= tokens / partition
        for feature in features:
            gradient[word_count + feature] += masses[shape] * scores[shape] - pools[shape].count
    for word in range(word_count):
        gradient[word] += scores[shape_of[word]] * _boost(theta[word])
    gradient[-1] = utterances - tokens * (1 - going_on)
    return value
