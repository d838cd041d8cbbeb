"""Sets of millions of keys, at eight bytes each, that are asked about one file at a time."""

from collections.abc import Iterable

import numpy as np

from learners.data.ragged import Array
from storage.keys import concatenated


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
        return self._search(keys)[1]

    def positions_of(self, keys: Array) -> Array:
        """Where in the set each key is that it holds."""
        positions, is_held = self._search(keys)
        return positions[is_held]

    def _search(self, keys: Array) -> tuple[Array, Array]:
        positions = np.empty(len(keys), np.intp)
        order = np.argsort(keys)  # searches in order stay in the processor's cache
        positions[order] = np.searchsorted(self._keys, keys[order])
        if not len(self._keys):
            return positions, np.zeros(len(keys), bool)
        return positions, self._keys.take(positions, mode="clip") == keys


def _distinct(keys: Array) -> Array:
    """Quicker and smaller than np.unique, which hashes."""
    keys = np.sort(keys)
    is_first = np.ones(len(keys), bool)
    is_first[1:] = keys[1:] != keys[:-1]
    return keys[is_first]
