"""The candidate words, their features, and the lattice of each distinct utterance.

A candidate is a distinct substring of at most LONGEST_WORD phones. One that occurs once can never get a
weight of its own under the L1 penalty, so those are pooled by shape. A kind is a pool or a repeated candidate.
"""

from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array, Ragged
from learners.data.utterances import Speech
from learners.kernels.compiler import kernel
from learners.kernels.trie import string_ids
from learners.segmenters.substrings import substrings

LONGEST_WORD = 10
_RANGE = 2 * (LONGEST_WORD + 1)  # of each shape feature but the final phone


class Lattice(NamedTuple):
    kinds: Array  # (phones, LONGEST_WORD): of the strings of 1, 2, ... phones that start at each phone
    offsets: Array  # (D + 1,) into the phones of the distinct utterances
    repeats: Array  # (D,) how often each is in the training speech


class Candidates(NamedTuple):
    """The kinds are the repeated candidates, a pool for each shape, and LONGEST_WORD fillers of weight 0.

    Fillers stand for strings that run past their utterance: rows of one length spare the processor its guesses.
    """

    lattice: Lattice
    phone_places: Array  # (P,) where each phone of the speech is among the distinct utterances
    shape_of_word: Array  # (repeated candidates,)
    pool_sizes: Array  # (shapes,)
    features: Array  # (shapes, 5) feature numbers, from 0
    lengths: Array  # (shapes,)


def candidates_of(speech: Speech, training_count: int) -> Candidates:
    """Utterances past the training count get a lattice, but add no candidates."""
    utterances = Ragged(speech.phones, speech.offsets)
    _, examples, which = np.unique(string_ids(utterances), return_index=True, return_inverse=True)
    repeats = np.bincount(which[:training_count], minlength=len(examples)).astype(float)
    phones, offsets = utterances.take(examples)
    ids, id_count = substrings(speech._replace(phones=phones, offsets=offsets), LONGEST_WORD)

    occurrences, codes = np.zeros(id_count), np.zeros(id_count, np.int32)
    _describe(ids, np.repeat(repeats, np.diff(offsets)), phones, speech.is_vowel, occurrences, codes)
    shapes, shape_of = np.unique(codes[1:], return_inverse=True)
    words = np.flatnonzero(occurrences[1:] > 1)
    words = words[np.argsort(-np.bincount(ids.values)[words + 1], kind="stable")]  # the common ones share the cache
    kind_of = len(words) + shape_of
    kind_of[words] = np.arange(len(words))
    kinds = np.tile(len(words) + len(shapes) + np.arange(LONGEST_WORD, dtype=np.uint32), (len(phones), 1))
    kinds[np.arange(LONGEST_WORD) < ids.lengths[:, None]] = kind_of[ids.values - 1]
    families = np.unravel_index(shapes, (len(speech.is_vowel), *[_RANGE] * 4))
    numbers = np.stack(families, axis=1) * len(families) + np.arange(len(families))
    return Candidates(
        Lattice(kinds, offsets, repeats),
        np.arange(len(speech.phones)) + np.repeat(offsets[which] - speech.offsets[:-1], utterances.lengths),
        shape_of[words].astype(np.uint32),
        np.bincount(shape_of[occurrences[1:] == 1], minlength=len(shapes)).astype(float),
        np.unique(numbers, return_inverse=True)[1].reshape(numbers.shape),
        families[1],
    )


@kernel
def _describe(ids: Ragged, repeats: Array, phones: Array, is_vowel: Array, occurrences: Array, codes: Array) -> None:
    """Counts each string, and packs its final phone, length, vowels and two edge patterns into a code."""
    for start in range(len(phones)):
        vowels = leading = trailing = 0
        for extra, string in enumerate(ids.values[ids.offsets[start] : ids.offsets[start + 1]]):
            phone = phones[start + extra]
            vowels += is_vowel[phone]
            leading += vowels == 0
            trailing = 0 if is_vowel[phone] else trailing + 1
            code = np.int64(phone)
            for feature in (extra + 1, vowels, 2 * leading + (vowels > 0), 2 * trailing + (vowels > 0)):
                code = code * _RANGE + feature
            codes[string] = code
            occurrences[string] += repeats[start]
