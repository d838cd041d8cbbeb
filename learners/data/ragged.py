"""Rows of unequal length in one flat array."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]


class Ragged(NamedTuple):
    """Row i is values[offsets[i]:offsets[i + 1]]. The values may be a Ragged in turn."""

    values: Any
    offsets: Array  # int64, one more than there are rows, from 0

    @classmethod
    def from_rows(cls, rows: Iterable[Sequence[Any]], dtype: DTypeLike) -> "Ragged":
        rows = list(rows)
        values = np.fromiter(chain.from_iterable(rows), dtype)
        return cls(values, offsets_of([len(row) for row in rows]))

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    def row(self, index: int) -> Array:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def take(self, rows: Array) -> "Ragged":
        return slices(self.values, self.offsets[rows], self.offsets[rows + 1])


def offsets_of(lengths: ArrayLike) -> Array:
    lengths = np.asarray(lengths)
    offsets = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(dtype=np.int64, out=offsets[1:])
    return offsets


def spans(starts: Array, ends: Array) -> Ragged:
    """Row i holds the integers from starts[i] up to ends[i]."""
    lengths = ends - starts
    offsets = offsets_of(lengths)
    return Ragged(np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(lengths), offsets)


def slices(values: Array, starts: Array, ends: Array) -> Ragged:
    """Row i is values[starts[i]:ends[i]]."""
    indices = spans(starts, ends)
    return Ragged(values.take(indices.values, axis=0), indices.offsets)
