"""A clustering against the gold one (Feldman et al. 2013, appendix C), and our measure of a contrast."""

import numpy as np

from learners.data.partitions import adjusted_rand, pair_count
from learners.data.ragged import Array

Scores = dict[str, float | None]


def _group_sizes(labels: Array) -> Array:
    _, sizes = np.unique(labels, return_counts=True)
    return sizes


def _entropy(counts: Array) -> float:
    shares = counts / counts.sum()
    return float(-(shares * np.log2(shares)).sum())


def agreement(gold: Array, found: Array) -> tuple[float | None, float | None, float | None]:
    """Returns pairwise F, the variation of information in bits, and the adjusted Rand index.

    A gold label of −1 is unknown, and its token is left out.
    """
    is_known = gold >= 0
    gold, found = gold[is_known].astype(np.int64), found[is_known]
    if not len(gold):
        return None, None, None
    gold_sizes, found_sizes = _group_sizes(gold), _group_sizes(found)
    joint_sizes = _group_sizes(gold * (found.max() + 1) + found)
    mean_pairs = (pair_count(gold_sizes) + pair_count(found_sizes)) / 2
    f = pair_count(joint_sizes) / mean_pairs if mean_pairs else 1.0
    vi = max(2 * _entropy(joint_sizes) - _entropy(gold_sizes) - _entropy(found_sizes), 0)
    return f, vi, adjusted_rand(gold_sizes, found_sizes, joint_sizes)


def contrast(first: Array, second: Array) -> float:
    """Measures how far two vowels are kept apart, from the categories given to their tokens:

        P(two tokens share a category | same vowel) − P(they do | one of each)

    The two vowels count equally, however common. One category for all gives 1 − 1, and one per token 0 − 0.
    A vowel heard less than twice has no contrast yet.
    """
    if min(len(first), len(second)) < 2:
        return 0.0
    category_count = max(first.max(), second.max()) + 1
    first_sizes = np.bincount(first, minlength=category_count)
    second_sizes = np.bincount(second, minlength=category_count)
    within = (_chance_of_sharing(first_sizes) + _chance_of_sharing(second_sizes)) / 2
    across = int(first_sizes @ second_sizes) / (len(first) * len(second))
    return max(within - across, 0.0)


def _chance_of_sharing(sizes: Array) -> float:
    return pair_count(sizes) / pair_count(sizes.sum(keepdims=True))
