"""Sums and maxima over the segmentations of each utterance, given a weight for each kind of word."""

import math

import numpy as np

from learners.data.ragged import Array
from learners.kernels.compiler import inlined, kernel
from learners.segmenters.jpsd.candidates import LONGEST_WORD, Lattice

TINY = 1e-100  # a sum below this is scaled up, so that long utterances do not underflow
KIND = np.dtype([("weight", np.float64), ("count", np.float64)])  # side by side, so one cache miss serves both


@kernel
def log_likelihood(lattice: Lattice, table: Array, rests: Array) -> float:
    """Returns Σ log Σ_segmentations Π weights, and adds each KIND's expected count over its weight to its record.

    `rests` (3, longest utterance + LONGEST_WORD + 1) is room to work in.
    """
    total = 0.0
    for utterance, repeats in enumerate(lattice.repeats):
        if repeats:
            kinds = lattice.kinds[lattice.offsets[utterance] : lattice.offsets[utterance + 1]]
            total += repeats * _sum_backwards(kinds, table, rests[0], rests[1])
            _count_forwards(kinds, table, rests, repeats)
    return total


@inlined
def _sum_backwards(kinds: Array, table: Array, rest: Array, is_scaled: Array) -> float:
    """Fills in rest[i] = Σ_k weight(i, k) · rest[i + k], and returns the logarithm of the whole utterance's sum."""
    scalings = 0
    for extra in range(LONGEST_WORD):
        rest[len(kinds) + extra] = 1.0 if extra == 0 else 0.0
    for start in range(len(kinds) - 1, -1, -1):
        words, window = kinds[start], rest[start:]
        total = 0.0
        for extra in range(LONGEST_WORD - 1, -1, -1):  # the newest term last, so the others need not wait for it
            total += table[words[extra]].weight * window[extra + 1]
        window[0] = total
        is_scaled[start] = total < TINY
        if total < TINY:
            scalings += 1
            for extra in range(LONGEST_WORD):
                window[extra] /= TINY
    return math.log(rest[0]) + scalings * math.log(TINY)


@inlined
def _count_forwards(kinds: Array, table: Array, rests: Array, repeats: float) -> None:
    """Mirrors the backward sum, scaled so that reached[i] · rest[i] is the count of a boundary at i."""
    rest, is_scaled, reached = rests[0], rests[1], rests[2]
    for position in range(len(kinds) + LONGEST_WORD):
        reached[position] = 0
    reached[0] = repeats / rest[0]
    for start in range(len(kinds)):
        words, window, ahead = kinds[start], rest[start:], reached[start:]
        if is_scaled[start]:
            for extra in range(LONGEST_WORD):
                window[extra] *= TINY
                ahead[extra] /= TINY
        here = ahead[0]
        for extra in range(LONGEST_WORD):
            kind = table[words[extra]]
            kind.count += here * window[extra + 1]
            ahead[extra + 1] += here * kind.weight


@kernel
def best_words(lattice: Lattice, log_weights: Array, best: Array, taken: Array, word_ends: Array) -> None:
    """Marks the word ends of each utterance's best segmentation, by Viterbi. A tie goes to the shorter word."""
    for utterance in range(len(lattice.repeats)):
        origin = lattice.offsets[utterance]
        length = lattice.offsets[utterance + 1] - origin
        best[length] = 0
        for start in range(length - 1, -1, -1):
            best[start], taken[start] = -math.inf, 1
            for size in range(1, min(LONGEST_WORD, length - start) + 1):
                score = log_weights[lattice.kinds[origin + start, size - 1]] + best[start + size]
                if score > best[start]:
                    best[start], taken[start] = score, size
        position = 0
        while position < length:
            position += taken[position]
            word_ends[origin + position - 1] = True
