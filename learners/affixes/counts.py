"""Counts every short string at the edges of the words of a proto-lexicon.

For a suffix y, n words end in y, and m of them leave a stem that is itself a word. Prefixes mirror that.

With bound stems (our answer to section 12.1 of Breiss et al.), a stem also counts if another word is built on
it: that stem with another affix, whose nearest phone differs. So *admir-o* and *admir-as* support each other,
and *admi-ro* and *admi-ras* do not. Such a stem has at least three phones, since shorter ones recur by chance.
"""

from typing import NamedTuple

import numpy as np

from learners.contract import Schema, Table
from learners.data.items import MAX_AFFIX_PHONES
from learners.data.ragged import Array, Ragged, slices, spans
from learners.data.utterances import Phones
from learners.kernels.trie import prefix_ids

MIN_BOUND_STEM_PHONES = 3
AFFIX_COUNTS: Schema = {"is_suffix": bool, "affix": Phones, "n": int, "m": int, "total": int}


class _Splits(NamedTuple):
    """Each way to split an affix off one edge of a word. Equal strings have equal ids."""

    affix_starts: Array  # among the phones of all words
    affix_ids: Array
    stem_ids: Array
    extended_stem_ids: Array  # of the stem with the nearest phone of the affix
    word_ids: Array  # (T,) of the whole words, to compare with the stems


def count_affixes(words: Ragged, weights: Array, has_bound_stems: bool) -> Table:
    """Counts the affixes of T distinct words. `weights` (T,) says how much each word counts."""
    starts, ends = words.offsets[:-1], words.offsets[1:]
    backwards = Ragged(words.values[::-1].copy(), ends[-1] - words.offsets[::-1])
    beginning = prefix_ids(words)  # of the word up to and including each phone
    ending = prefix_ids(backwards)[::-1]  # of the word from each phone on

    # One entry for each word and affix length. The stem may be empty, and is then no word.
    candidates = spans(np.ones_like(starts), np.minimum(words.lengths, MAX_AFFIX_PHONES) + 1)
    length = candidates.values
    word = np.repeat(np.arange(len(starts)), candidates.lengths)
    start, end, weight = starts[word], ends[word], weights[word]
    stem_length = end - start - length

    prefixes = _Splits(
        affix_starts=start,
        affix_ids=beginning[start + length - 1],
        stem_ids=ending.take(start + length, mode="clip"),
        extended_stem_ids=ending[start + length - 1],
        word_ids=ending[starts],
    )
    suffixes = _Splits(
        affix_starts=end - length,
        affix_ids=ending[end - length],
        stem_ids=beginning[end - length - 1],
        extended_stem_ids=beginning[end - length],
        word_ids=beginning[ends - 1],
    )
    sides = []
    for is_suffix, splits in [(False, prefixes), (True, suffixes)]:
        is_supported = np.isin(splits.stem_ids, splits.word_ids) & (stem_length > 0)
        if has_bound_stems:
            is_supported |= _branches(splits, stem_length >= MIN_BOUND_STEM_PHONES)
        _, examples, affix_of = np.unique(splits.affix_ids, return_index=True, return_inverse=True)
        sides.append(
            {
                "is_suffix": np.full(len(examples), is_suffix),
                "start": splits.affix_starts[examples],
                "length": length[examples],
                "n": np.bincount(affix_of, weight),
                "m": np.bincount(affix_of, np.where(is_supported, weight, 0)),
            }
        )
    both = {name: np.concatenate([side[name] for side in sides]) for name in sides[0]}
    return {
        "is_suffix": both["is_suffix"],
        "affix": slices(words.values, both["start"], both["start"] + both["length"]),
        "n": both["n"].astype(np.int64),
        "m": both["m"].astype(np.int64),
        "total": np.full(len(both["n"]), weights.sum()),
    }


def _branches(splits: _Splits, is_counted: Array) -> Array:
    """Says for each split whether its stem goes on with several different phones, among the counted splits."""
    _, examples = np.unique(splits.extended_stem_ids[is_counted], return_index=True)
    continuations = np.bincount(splits.stem_ids[is_counted][examples], minlength=splits.stem_ids.max() + 1)
    return is_counted & (continuations[splits.stem_ids] > 1)
