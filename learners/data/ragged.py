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


def row_count(column: Any) -> int:
    return len(column.offsets) - 1 if isinstance(column, Ragged) else len(column)


def joined(columns: Sequence[Any]) -> Any:
    """One after another: all Ragged, all arrays or all lists."""
    if len(columns) == 1:
        return columns[0]
    if not isinstance(columns[0], Ragged):
        return np.concatenate(columns) if isinstance(columns[0], np.ndarray) else list(chain.from_iterable(columns))
    firsts = offsets_of([row_count(column.values) for column in columns]).tolist()
    ends = [column.offsets[1:] + first for column, first in zip(columns, firsts, strict=False)]
    return Ragged(joined([column.values for column in columns]), np.concatenate([columns[0].offsets[:1], *ends]))


def size_in_bytes(column: Any) -> int:
    """Roughly, for a list."""
    if isinstance(column, Ragged):
        return column.offsets.nbytes + size_in_bytes(column.values)
    return column.nbytes if isinstance(column, np.ndarray) else 8 * len(column)
