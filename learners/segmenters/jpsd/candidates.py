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
    """Finds the candidates of the training utterances. Those past the training count get a lattice, but add none."""
    utterances = Ragged(speech.phones, speech.offsets)
    _, examples, distinct_of = np.unique(string_ids(utterances), return_index=True, return_inverse=True)
    repeats = np.bincount(distinct_of[:training_count], minlength=len(examples)).astype(float)
    phones, offsets = utterances.take(examples)
    shifts = offsets[distinct_of] - speech.offsets[:-1]
    phone_places = np.arange(len(speech.phones)) + np.repeat(shifts, utterances.lengths)

    ids, id_count = substrings(speech._replace(phones=phones, offsets=offsets), LONGEST_WORD)
    occurrences = np.zeros(id_count)
    codes = np.zeros(id_count, np.int64)
    _describe(ids, np.repeat(repeats, np.diff(offsets)), phones, speech.is_vowel, occurrences, codes)
    # Id 0 is the empty string, so from here on a candidate's number is its id minus 1.
    occurrences, codes = occurrences[1:], codes[1:]
    shapes, shape_of = np.unique(codes, return_inverse=True)

    repeated = np.flatnonzero(occurrences > 1)
    lattice_uses = np.bincount(ids.values)[repeated + 1]
    repeated = repeated[np.argsort(-lattice_uses, kind="stable")]  # the common ones share the cache
    kind_of = len(repeated) + shape_of
    kind_of[repeated] = np.arange(len(repeated))
    fillers = len(repeated) + len(shapes) + np.arange(LONGEST_WORD, dtype=np.uint32)
    kinds = np.tile(fillers, (len(phones), 1))
    is_within_utterance = np.arange(LONGEST_WORD) < ids.lengths[:, None]
    kinds[is_within_utterance] = kind_of[ids.values - 1]

    features, lengths = _features(shapes, len(speech.is_vowel))
    return Candidates(
        lattice=Lattice(kinds, offsets, repeats),
        phone_places=phone_places,
        shape_of_word=shape_of[repeated].astype(np.uint32),
        pool_sizes=np.bincount(shape_of[occurrences == 1], minlength=len(shapes)).astype(float),
        features=features,
        lengths=lengths,
    )


def _features(shapes: Array, alphabet_size: int) -> tuple[Array, Array]:
    """Unpacks the codes of the shapes into their (shapes, 5) feature numbers and their lengths."""
    families = np.unravel_index(shapes, (alphabet_size, _RANGE, _RANGE, _RANGE, _RANGE))
    # No two families share a number, and the numbers that do not occur are squeezed out.
    sparse_numbers = np.stack(families, axis=1) * len(families) + np.arange(len(families))
    _, numbers = np.unique(sparse_numbers, return_inverse=True)
    lengths = families[1]
    return numbers.reshape(sparse_numbers.shape), lengths


@kernel
def _describe(ids: Ragged, repeats: Array, phones: Array, is_vowel: Array, occurrences: Array, codes: Array) -> None:
    """Counts each string, and packs its final phone, length, vowels and two edge patterns into a code."""
    for start in range(len(phones)):
        vowels = leading = trailing = 0
        for extra, string in enumerate(ids.values[ids.offsets[start] : ids.offsets[start + 1]]):
            phone = phones[start + extra]
            if is_vowel[phone]:
                vowels += 1
                trailing = 0
            else:
                trailing += 1
            if vowels == 0:
                leading += 1
            # An edge's pattern is its number of consonants, and whether a vowel lies beyond them.
            vowel_bit = min(vowels, 1)
            code = np.int64(phone)
            for feature in (extra + 1, vowels, 2 * leading + vowel_bit, 2 * trailing + vowel_bit):
                code = code * _RANGE + feature
            codes[string] = code
            occurrences[string] += repeats[start]
