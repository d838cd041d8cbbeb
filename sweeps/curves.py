"""Stored measurements under any weights. The twin of `weigh` in storage/sql/views.sql."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from learners.ragged import Array, offsets_of
from storage.keys import combine
from storage.store import Store

VALUES_PER_STEP = 100_000  # small enough for the processor's cache


@dataclass(frozen=True, eq=False)
class Cells:
    """One metric for every item and sample of a fit setting. Samples are in order of size."""

    sizes: list[int]
    size_of_sample: Array  # (samples,) positions among the sizes
    values: Array  # (items, samples): NaN where there is none, 0 where the tableaux decide
    tableaux_per_cell: Array  # (items × samples,)
    is_possible: Array  # (tableaux,)
    rivals_per_tableau: Array  # (tableaux,)
    violations: Array  # (rivals, weights)

    @property
    def work(self) -> int:
        """Operations for each setting, roughly."""
        return self.values.size + len(self.violations)

    def scores(self, weights: Array) -> Array:
        """(items, samples, settings)"""
        scores = self._cell_means @ self._probabilities(weights) + self.values.reshape(-1, 1)
        return scores.reshape(*self.values.shape, -1)

    def curves(self, weights: Array) -> Array:
        """(items, sizes, settings): means over the replicates that have a value."""
        step = max(8, VALUES_PER_STEP // self.work)
        parts = [
            self._curve_of_tableau @ self._probabilities(weights[i : i + step]) for i in range(0, len(weights), step)
        ]
        curves = np.concatenate(parts, axis=1) + (self._curve_means @ np.nan_to_num(self.values.ravel()))[:, None]
        curves[self._curve_means.sum(axis=1) == 0] = np.nan
        return curves.reshape(len(self.values), len(self.sizes), -1)

    def _probabilities(self, weights: Array) -> Array:
        """(tableaux, settings). No matrix product: its rounding would vary with the size of the block."""
        odds = np.zeros((len(self.violations), len(weights)))
        for violations, weight in zip(self.violations.T, weights.T, strict=False):
            odds -= np.multiply.outer(violations, weight)
        with np.errstate(over="ignore"):
            total = self._rival_sums @ np.exp(odds, out=odds)
        total += 1
        return np.reciprocal(total, out=total)

    @cached_property
    def _rival_sums(self) -> csr_array:
        return _runs(self.rivals_per_tableau, np.ones(len(self.violations)))

    @cached_property
    def _cell_means(self) -> csr_array:
        counts = self.tableaux_per_cell
        return _runs(counts, self.is_possible / np.repeat(counts, counts))

    @cached_property
    def _curve_means(self) -> csr_array:
        lengths = np.tile(np.bincount(self.size_of_sample), len(self.values))
        present = ~np.isnan(self.values.ravel())
        counts = np.add.reduceat(present, offsets_of(lengths)[:-1], dtype=np.int64)
        return _runs(lengths, present / np.repeat(np.maximum(counts, 1), lengths))

    @cached_property
    def _curve_of_tableau(self) -> csr_array:
        return self._curve_means @ self._cell_means


def _runs(lengths: Array, factors: Array) -> csr_array:
    """A matrix that adds up consecutive runs of rows, each times its factor."""
    return csr_array((factors, np.arange(len(factors)), offsets_of(lengths)), shape=(len(lengths), len(factors)))


class Measurements:
    """One metric of some trials, read from a store."""

    def __init__(self, store: Store, metric: str, trials: Array) -> None:
        wanted = pa.array(trials, pa.uint64())
        table = store.read(
            "measurements",
            where=lambda part: pc.and_(pc.equal(part["metric"], metric), pc.is_in(part["trial"], wanted)),
        )
        keys = combine(table["trial"].to_numpy(), table["item"].to_numpy())
        self._rows = np.argsort(keys)
        self._keys = keys[self._rows]
        self._table = table.select(["value", "tableaux"]).combine_chunks()

    def cells(self, trials: Array, sample_sizes: Sequence[int], items: Sequence[int]) -> Cells:
        keys = combine(trials[None, :], np.array(items, np.uint64)[:, None]).ravel()
        found = self._table.take(self._rows[np.searchsorted(self._keys, keys)])
        cells = found["tableaux"].combine_chunks()
        tableaux = cells.flatten()
        rivals = tableaux.flatten()
        values = np.where(cells.is_valid(), 0, found["value"].to_numpy())
        sizes, size_of_sample = np.unique(sample_sizes, return_inverse=True)
        return Cells(
            sizes.tolist(),
            size_of_sample,
            values.reshape(len(items), -1),
            cells.value_lengths().fill_null(0).to_numpy(),
            np.array(tableaux.is_valid()),
            tableaux.value_lengths().fill_null(0).to_numpy(),
            rivals.flatten().to_numpy().reshape(len(rivals), -1) if len(rivals) else np.empty((0, 0)),
        )
