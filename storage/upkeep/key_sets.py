"""Sets of millions of keys, at eight bytes each, that are asked about one file at a time."""

from collections.abc import Iterable

import numpy as np

from learners.data.ragged import Array
from storage.keys import concatenated, is_among, positions_among, run_starts


class KeySet:
    def __init__(self, parts: Iterable[Array]) -> None:
        """The parts may repeat each other, so they are merged whenever they outgrow what is held."""
        self._keys, waiting, count = concatenated([]), [], 0
        for part in map(_distinct, parts):
            waiting.append(part)
            count += len(part)
            if count > len(self._keys):
                self._keys, waiting, count = _distinct(concatenated([self._keys, *waiting])), [], 0
        if waiting:
            self._keys = _distinct(concatenated([self._keys, *waiting]))

    def __len__(self) -> int:
        return len(self._keys)

    def holds(self, keys: Array) -> Array:
        return is_among(keys, self._keys)

    def positions_of(self, keys: Array) -> Array:
        """Where in the set each key is that it holds."""
        positions = positions_among(self._keys, keys)
        return positions[positions >= 0]


def _distinct(keys: Array) -> Array:
    """Quicker and smaller than np.unique, which hashes."""
    keys = np.sort(keys)
    return keys[run_starts(keys)]
