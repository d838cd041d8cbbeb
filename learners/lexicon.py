"""The word types of a sample: its proto-lexicon."""

import numpy as np

from learners.contract import Schema, Table
from learners.data.utterances import Phones, Utterances
from learners.errors import InputError
from learners.kernels.trie import string_ids

LEXICONS: Schema = {"word": Phones, "tokens": int, "utterance_initial": int, "utterance_final": int}


def check_has_words(corpus: Utterances) -> None:
    if not corpus.has_words:
        raise InputError(
            'there are no word boundaries. Give a segmenter, as in words = "puddle", '
            "or segmented = true under [data] if each line is one word."
        )


def lexicon_of(sample: Utterances) -> Table:
    _, first_tokens, types = np.unique(string_ids(sample.words), return_index=True, return_inverse=True)
    return {
        "word": sample.words.take(first_tokens),
        "tokens": np.bincount(types),
        "utterance_initial": np.bincount(types[sample.offsets[:-1]], minlength=len(first_tokens)),
        "utterance_final": np.bincount(types[sample.offsets[1:] - 1], minlength=len(first_tokens)),
    }
