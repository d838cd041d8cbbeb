"""A clustering against the gold one (Feldman et al. 2013, appendix C), and our measure of a contrast."""

import numpy as np

from learners.data.ragged import Array

Scores = dict[str, float | None]


def _pairs(counts: Array) -> float:
    return float((counts * (counts - 1.0)).sum() / 2)


def _entropy(counts: Array) -> float:
    shares = counts / counts.sum()
    return float(-(shares * np.log2(shares)).sum())


def agreement(gold: Array, found: Array) -> tuple[float | None, float | None, float | None]:
    """Pairwise F, variation of information in bits, and the adjusted Rand index. A gold label of −1 is unknown."""
    gold, found = gold[gold >= 0].astype(np.int64), found[gold >= 0]
    if not len(gold):
        return None, None, None
    counts = [np.unique(labels, return_counts=True)[1] for labels in (gold * (found.max() + 1) + found, gold, found)]
    hits, in_gold, in_found = map(_pairs, counts)
    mean, by_chance = (in_gold + in_found) / 2, in_gold * in_found / max(_pairs(np.array([len(gold)])), 1)
    return (
        hits / mean if mean else 1.0,
        max(2 * _entropy(counts[0]) - _entropy(counts[1]) - _entropy(counts[2]), 0),
        (hits - by_chance) / (mean - by_chance) if mean > by_chance else 1.0,
    )


def contrast(first: Array, second: Array) -> float:
    """From the categories given to the tokens of two vowels:

        P(two tokens share a category | same vowel) − P(they do | one of each)

    The two vowels count equally, however common. One category for all gives 1 − 1, and one per token 0 − 0.
    A vowel heard less than twice has no contrast yet.
    """
    if min(len(first), len(second)) < 2:
        return 0.0
    counts = [np.bincount(each, minlength=max(first.max(), second.max()) + 1) for each in (first, second)]
    within = sum(_pairs(each) / _pairs(each.sum(keepdims=True)) for each in counts) / 2
    return max(within - int(counts[0] @ counts[1]) / (len(first) * len(second)), 0.0)
