"""The statistics by which studies of segmentation describe a corpus."""

from collections import defaultdict
from itertools import count, pairwise

import numpy as np

from learners.data.ragged import Array, Ragged

WINDOW = 10


def type_ids(strings: Ragged) -> Array:
    """Numbers equal rows alike, from 0. It needs no kernel, whose loading would slow a look at a small corpus."""
    values, edges = strings.values.tobytes(), (strings.offsets * strings.values.itemsize).tolist()
    ids: dict[bytes, int] = defaultdict(count().__next__)
    return np.fromiter((ids[values[start:end]] for start, end in pairwise(edges)), np.int64, len(edges) - 1)


def types_and_hapaxes(tokens: Array) -> tuple[int, int]:
    counts = np.bincount(tokens)
    return int(np.count_nonzero(counts)), int(np.count_nonzero(counts == 1))


def moving_type_token_ratio(tokens: Array) -> float | None:
    """The mean share of distinct tokens in a sliding window. As in wordseg, the last window is left out."""
    window_count = len(tokens) - WINDOW
    if window_count < 1:
        return None
    is_repeat, repeats = np.zeros(len(tokens), bool), 0
    for place in range(1, WINDOW):  # a token at this place in a window repeats if one of so many before it is the same
        is_repeat[place:] |= tokens[place:] == tokens[:-place]
        repeats += int(np.count_nonzero(is_repeat[place : place + window_count]))
    return 1 - repeats / (WINDOW * window_count)


def segmentation_entropy(words: Array, phone_count: int) -> float | None:
    """−Σ p(w)·log₂ p(w) / (phones − 1), summed over word tokens as in wordseg."""
    if phone_count < 2:
        return None
    shares = np.bincount(words)[words] / len(words)
    return float((shares * np.log2(1 / shares)).sum() / (phone_count - 1))
