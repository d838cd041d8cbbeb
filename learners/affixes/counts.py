"""Counts every short string at the edges of the words of a proto-lexicon.

For a suffix y, n words end in y, and m of them leave a stem that is itself a word. Prefixes mirror that.
"""

import numpy as np

from learners.contract import Schema, Table
from learners.ragged import Array, Ragged, slices, spans
from learners.trie import prefix_ids
from learners.utterances import Phones

MAX_AFFIX_PHONES = 5
AFFIX_COUNTS: Schema = {"is_suffix": bool, "affix": Phones, "n": int, "m": int, "total": int}


def count_affixes(words: Ragged, weights: Array) -> Table:
    """words: T distinct phone strings. weights (T,): how much each counts."""
    starts, ends = words.offsets[:-1], words.offsets[1:]
    backwards = Ragged(words.values[::-1].copy(), ends[-1] - words.offsets[::-1])
    beginning = prefix_ids(words)  # of the word up to and including each phone
    ending = prefix_ids(backwards)[::-1]  # of the word from each phone on

    # One entry for each word and affix length. The stem may be empty, and is then no word.
    candidates = spans(np.ones_like(starts), np.minimum(words.lengths, MAX_AFFIX_PHONES) + 1)
    length, word = candidates.values, np.repeat(np.arange(len(starts)), candidates.lengths)
    start, end, weight = starts[word], ends[word], weights[word]
    has_stem = length < end - start

    stem_after_prefix = ending.take(start + length, mode="clip")
    stem_before_suffix = beginning[end - length - 1]
    sides = [
        (start, beginning[start + length - 1], np.isin(stem_after_prefix, ending[starts])),
        (end - length, ending[end - length], np.isin(stem_before_suffix, beginning[ends - 1])),
    ]
    columns = []
    for is_suffix, (first_phone, affix_ids, stem_is_word) in enumerate(sides):
        _, example, affix = np.unique(affix_ids, return_index=True, return_inverse=True)
        n, m = np.bincount(affix, weight), np.bincount(affix, weight * (stem_is_word & has_stem))
        columns.append((np.full(len(n), is_suffix), first_phone[example], length[example], n, m))
    suffixes, first_phones, lengths, n, m = map(np.concatenate, zip(*columns, strict=True))
    return {
        "is_suffix": suffixes.astype(bool),
        "affix": slices(words.values, first_phones, first_phones + lengths),
        "n": n.astype(np.int64),
        "m": m.astype(np.int64),
        "total": np.full(len(n), weights.sum()),
    }
