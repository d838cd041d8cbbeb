"""The pairs of neighbours in a stream of units. A table of all possible ones would be too large for syllables."""

from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array
from learners.kernels.compiler import kernel
from learners.kernels.trie import Trie, add_child, empty_trie


class Pairs(NamedTuple):
    ids: Array  # (stream − 1,)
    first: Array  # by id
    second: Array

    @classmethod
    def of(cls, stream: Array, unit_count: int) -> "Pairs":
        most = min(len(stream), unit_count**2)
        pairs = cls(np.empty(len(stream) - 1, np.int64), np.zeros(most + 1, np.int64), np.zeros(most + 1, np.int64))
        _number(stream.astype(np.int64, copy=False), empty_trie(most), pairs)
        return pairs


@kernel
def _number(stream: Array, trie: Trie, pairs: Pairs) -> None:
    for position in range(len(stream) - 1):
        pair = add_child(trie, stream[position], stream[position + 1])
        pairs.ids[position], pairs.first[pair], pairs.second[pair] = pair, stream[position], stream[position + 1]
