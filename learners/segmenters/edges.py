"""The peripheral-position test of a flat model (Breiss et al. 2025, section 7.3).

The paper's refinements are not available, so these are ours: a pseudo-suffix is an utterance's last found
word, if it has at most five phones and is only a part of the last gold word, its source. Prefixes mirror that.
"""

import numpy as np

from learners.contract import Schema, Table
from learners.data.items import MAX_AFFIX_PHONES
from learners.data.ragged import slices
from learners.data.utterances import Phones, Utterances
from learners.kernels.trie import string_ids

SPLIT_EDGES: Schema = {"is_suffix": bool, "affix": Phones, "source": Phones, "utterances": int}


def split_edges(gold: Utterances, found: Utterances) -> Table:
    sources, pieces = (np.concatenate([each.offsets[:-1], each.offsets[1:] - 1]) for each in (gold, found))
    lengths = found.words.lengths[pieces]
    kept = np.flatnonzero((lengths <= MAX_AFFIX_PHONES) & (lengths < gold.words.lengths[sources]) & gold.has_words)
    is_suffix, sources, lengths = kept >= len(gold), sources[kept], lengths[kept]
    source_ids = string_ids(gold.words.take(sources)).astype(np.int64)
    kinds = (source_ids * (MAX_AFFIX_PHONES + 1) + lengths) * 2 + is_suffix
    _, examples, counts = np.unique(kinds, return_index=True, return_counts=True)
    starts = found.words.offsets[pieces[kept[examples]]]
    return {
        "is_suffix": is_suffix[examples],
        "affix": slices(gold.words.values, starts, starts + lengths[examples]),
        "source": gold.words.take(sources[examples]),
        "utterances": counts,
    }
