"""The word types of a sample: its proto-lexicon."""

import numpy as np

from learners.contract import Schema, Table
from learners.data.ragged import Array
from learners.data.utterances import Phones, Utterances
from learners.errors import InputError
from learners.kernels.compiler import kernel
from learners.kernels.gather import gathered
from learners.kernels.trie import string_ids

LEXICONS: Schema = {"word": Phones, "tokens": int, "utterance_initial": int, "utterance_final": int}


def check_has_words(corpus: Utterances) -> None:
    if not corpus.has_words:
        raise InputError(
            'there are no word boundaries. Give a segmenter, as in words = "puddle", '
            "or segmented = true under [data] if each line is one word."
        )


def lexicon_of(sample: Utterances) -> Table:
    ids = string_ids(sample.words)
    tallies = np.zeros((4, ids.max(initial=0) + 1), np.int64)
    count = _tally(ids, np.array(sample.offsets), tallies)
    (phones, offsets), (examples, tokens, initial, final) = sample.words, tallies[:, :count].copy()
    return {
        "word": gathered(phones, offsets[examples], offsets[examples + 1]),
        "tokens": tokens,
        "utterance_initial": initial,
        "utterance_final": final,
    }


@kernel
def _tally(ids: Array, offsets: Array, tallies: Array) -> int:
    """Gives each word a column: one of its tokens, and how many it has in all, at starts and at ends of utterances."""
    for token, word in enumerate(ids):
        tallies[0, word] = token
        tallies[1, word] += 1
    for utterance in range(len(offsets) - 1):
        tallies[2, ids[offsets[utterance]]] += 1
        tallies[3, ids[offsets[utterance + 1] - 1]] += 1
    count = 0
    for word in range(tallies.shape[1]):
        if tallies[1, word]:
            for row in range(4):
                tallies[row, count] = tallies[row, word]
            count += 1
    return count
