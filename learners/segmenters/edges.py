"""The peripheral-position test of a flat model (Breiss et al. 2025, section 7.3).

The paper's refinements are not available, so these are ours: a pseudo-suffix is an utterance's last found
word, if it has at most five phones and is only a part of the last gold word, its source. Prefixes mirror that.
"""

import numpy as np

from learners.contract import Schema, Table
from learners.data.items import MAX_AFFIX_PHONES
from learners.data.ragged import Array, slices
from learners.data.utterances import Phones, Utterances
from learners.kernels.trie import string_ids

SPLIT_EDGES: Schema = {"is_suffix": bool, "affix": Phones, "source": Phones, "utterances": int}


def _edge_words(utterances: Utterances) -> Array:
    """Returns the first word of every utterance, followed by the last word of every utterance."""
    return np.concatenate([utterances.offsets[:-1], utterances.offsets[1:] - 1])


def split_edges(gold: Utterances, found: Utterances) -> Table:
    gold_words, found_words = _edge_words(gold), _edge_words(found)
    found_lengths = found.words.lengths[found_words]
    is_part = (found_lengths < gold.words.lengths[gold_words]) & gold.has_words
    split = np.flatnonzero(is_part & (found_lengths <= MAX_AFFIX_PHONES))
    is_suffix = split >= len(gold)
    sources, affixes, lengths = gold_words[split], found_words[split], found_lengths[split]

    # One code for each combination of source, length and side.
    source_ids = string_ids(gold.words.take(sources)).astype(np.int64)
    codes = (source_ids * (MAX_AFFIX_PHONES + 1) + lengths) * 2 + is_suffix
    _, examples, counts = np.unique(codes, return_index=True, return_counts=True)
    starts = found.words.offsets[affixes[examples]]
    return {
        "is_suffix": is_suffix[examples],
        "affix": slices(gold.words.values, starts, starts + lengths[examples]),
        "source": gold.words.take(sources[examples]),
        "utterances": counts,
    }
