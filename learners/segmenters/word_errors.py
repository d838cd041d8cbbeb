"""What became of the tokens of each gold word.

The speech is divided at the boundaries that the gold and the found words share. In each part, one gold word against
one found is correct, one against several over-segmented, several against one under-segmented, and the rest
mis-segmented.
"""

import numpy as np

from learners.contract import Schema, Table
from learners.data.utterances import Phones, Utterances
from learners.kernels.trie import string_ids
from learners.segmenters.scores import edge_mask

_OUTCOMES = ("correct", "over_segmented", "under_segmented", "mis_segmented")
WORD_ERRORS: Schema = {"word": Phones, **dict.fromkeys(_OUTCOMES, int)}


def word_errors(gold: Utterances, found: Utterances) -> Table:
    gold_sizes = np.diff(np.flatnonzero(edge_mask(found)[gold.words.offsets]))
    found_sizes = np.diff(np.flatnonzero(edge_mask(gold)[found.words.offsets]))
    outcomes = np.repeat(2 * (gold_sizes > 1) + (found_sizes > 1), gold_sizes)
    ids = string_ids(gold.words).astype(np.int64)
    examples = np.full(ids.max() + 1, -1)
    examples[ids] = np.arange(len(ids))
    counts = np.bincount(ids * len(_OUTCOMES) + outcomes, minlength=len(examples) * len(_OUTCOMES))
    words = np.flatnonzero((examples >= 0) & gold.has_words)
    columns = counts.reshape(-1, len(_OUTCOMES))[words].T.copy()
    return {"word": gold.words.take(examples[words]), **dict(zip(_OUTCOMES, columns, strict=True))}
