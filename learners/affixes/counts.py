"""Counts every short string at the edges of the words of a proto-lexicon.

For a suffix y, n words end in y, and m of them leave a stem that is itself a word. Prefixes mirror that.

With bound stems (our answer to section 12.1 of Breiss et al.), a stem also counts if another word is built on
it: that stem with another affix, whose nearest phone differs. So *admir-o* and *admir-as* support each other,
and *admi-ro* and *admi-ras* do not. Such a stem has at least three phones, since shorter ones recur by chance.
"""

import numpy as np

from learners.contract import Schema, Table
from learners.data.items import MAX_AFFIX_PHONES
from learners.data.ragged import Array, Ragged, slices, spans
from learners.data.utterances import Phones
from learners.kernels.trie import prefix_ids

MIN_BOUND_STEM_PHONES = 3
AFFIX_COUNTS: Schema = {"is_suffix": bool, "affix": Phones, "n": int, "m": int, "total": int}


def count_affixes(words: Ragged, weights: Array, has_bound_stems: bool) -> Table:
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
    supported = [np.isin(stem_after_prefix, ending[starts]), np.isin(stem_before_suffix, beginning[ends - 1])]
    if has_bound_stems:
        is_long = end - start - length >= MIN_BOUND_STEM_PHONES
        supported[0] |= _branches(stem_after_prefix, ending[start + length - 1], is_long)
        supported[1] |= _branches(stem_before_suffix, beginning[end - length], is_long)
    sides = [(start, beginning[start + length - 1], supported[0]), (end - length, ending[end - length], supported[1])]
    columns = []
    for is_suffix, (first_phone, affix_ids, is_supported) in enumerate(sides):
        _, example, affix = np.unique(affix_ids, return_index=True, return_inverse=True)
        n, m = np.bincount(affix, weight), np.bincount(affix, weight * (is_supported & has_stem))
        columns.append((np.full(len(n), is_suffix), first_phone[example], length[example], n, m))
    suffixes, first_phones, lengths, n, m = map(np.concatenate, zip(*columns, strict=True))
    return {
        "is_suffix": suffixes.astype(bool),
        "affix": slices(words.values, first_phones, first_phones + lengths),
        "n": n.astype(np.int64),
        "m": m.astype(np.int64),
        "total": np.full(len(n), weights.sum()),
    }


def _branches(stems: Array, extended: Array, counted: Array) -> Array:
    """Whether each stem goes on with several different phones. `extended` is the stem with one phone more."""
    _, examples = np.unique(extended[counted], return_index=True)
    return counted & (np.bincount(stems[counted][examples], minlength=stems.max() + 1)[stems] > 1)
