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
from learners.data.ragged import Array, Ragged
from learners.data.utterances import Phones
from learners.kernels.compiler import inlined, kernel, subroutine
from learners.kernels.gather import gathered
from learners.kernels.trie import prefix_ids

MIN_BOUND_STEM_PHONES = 3
AFFIX_COUNTS: Schema = {"is_suffix": bool, "affix": Phones, "n": int, "m": int, "total": int}
_STRING = np.dtype(
    [
        ("is_word", bool),
        ("branches", bool),  # as a stem: whether it goes on with several different phones
        ("continuation", np.int32),  # as a stem: the id of it with the nearest phone of some affix
        ("start", np.int32),  # as an affix: of one occurrence, among the phones of all words
        ("length", np.int32),
        ("n", np.int64),
        ("m", np.int64),
    ],
    align=True,
)


class _Words(NamedTuple):
    """Equal strings have equal ids within each of the two arrays."""

    offsets: Array
    weights: Array
    beginning: Array  # for each phone, the id of its word up to and including it
    ending: Array  # the id of its word from it on


def count_affixes(words: Ragged, weights: Array, has_bound_stems: bool) -> Table:
    """Counts the affixes of T distinct words. `weights` (T,) says how much each word counts."""
    backwards = Ragged(words.values[::-1].copy(), words.offsets[-1] - words.offsets[::-1])
    numbered = _Words(words.offsets, weights, prefix_ids(words), prefix_ids(backwards)[::-1].copy())
    strings = np.zeros((2, len(words.values) + 1), _STRING)
    affixes = np.empty((4, 2 * len(words.values)), np.int64)
    prefix_count, count = _count(numbered, has_bound_stems, strings[0], strings[1], affixes)
    (starts, ends), (n, m) = affixes[:2, :count], affixes[2:, :count].copy()
    return {
        "is_suffix": np.arange(count) >= prefix_count,
        "affix": gathered(words.values, starts, ends),
        "n": n,
        "m": m,
        "total": np.full(count, weights.sum()),
    }


@kernel
def _count(words: _Words, has_bound_stems: bool, beginnings: Array, endings: Array, affixes: Array) -> tuple[int, int]:
    """Gives each affix a column: its start, end, n and m. Returns how many are prefixes, and how many there are."""
    offsets = words.offsets
    for word in range(len(offsets) - 1):
        start, end = offsets[word], offsets[word + 1]
        beginnings[words.beginning[end - 1]].is_word = True
        endings[words.ending[start]].is_word = True
        if has_bound_stems:
            for length in range(1, min(end - start - MIN_BOUND_STEM_PHONES, MAX_AFFIX_PHONES) + 1):
                _continue(endings[words.ending[start + length]], words.ending[start + length - 1])
                _continue(beginnings[words.beginning[end - length - 1]], words.beginning[end - length])
    for word, weight in enumerate(words.weights):
        start, end = offsets[word], offsets[word + 1]
        for length in range(1, min(end - start, MAX_AFFIX_PHONES) + 1):
            has_stem = length < end - start  # the string with the id 0 is no word
            stem = endings[words.ending[start + length] if has_stem else 0]
            _add(beginnings[words.beginning[start + length - 1]], stem, start, length, weight)
            stem = beginnings[words.beginning[end - length - 1] if has_stem else 0]
            _add(endings[words.ending[end - length]], stem, end - length, length, weight)
    prefix_count = _list(beginnings, affixes, 0)
    return prefix_count, _list(endings, affixes, prefix_count)


@inlined
def _continue(stem: np.record, continuation: int) -> None:
    if stem.continuation and stem.continuation != continuation:
        stem.branches = True
    stem.continuation = continuation


@inlined
def _add(affix: np.record, stem: np.record, start: int, length: int, weight: int) -> None:
    affix.start = start
    affix.length = length
    affix.n += weight
    if stem.is_word or stem.branches:
        affix.m += weight


@subroutine
def _list(strings: Array, affixes: Array, count: int) -> int:
    for string in strings:
        if string.n:
            affixes[0, count] = string.start
            affixes[1, count] = string.start + string.length
            affixes[2, count] = string.n
            affixes[3, count] = string.m
            count += 1
    return count
