"""Stored measurements under any weights. The twin of `weigh` in storage/views/views.sql."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from learners.data.ragged import Array, Ragged, offsets_of
from learners.kernels.tableaux import Competitions, weighted_sums
from storage.keys import combine, is_among
from storage.store.manifest import StoredFile
from storage.store.reader import Store, pairs_in
from storage.store.schemas import MEASUREMENTS


@dataclass(frozen=True, eq=False)
class Cells:
    """One metric for every item and sample of a fit setting."""

    sizes: list[int]
    size_of_sample: Array  # (samples,) positions among the sizes
    values: Array  # (items, samples): NaN where there is none, 0 where the tableaux decide
    competitions: Competitions
    cell_of_tableau: Array  # (tableaux,) positions in the flattened values
    share_of_tableau: Array  # (tableaux,) in its cell's mean
    is_failed: Array  # (items,) whether a measurement is lacking, so that a mean of the rest would mislead

    @property
    def work(self) -> int:
        """About how many operations each setting takes."""
        return 10 * len(self.values) * len(self.sizes) + len(self.cell_of_tableau) + len(self.competitions.violations)

    def only(self, items: Array) -> "Cells":
        """Those of some items, given by their positions in rising order."""
        item_of_tableau, samples = np.divmod(self.cell_of_tableau, self.values.shape[1])
        kept = np.flatnonzero(np.isin(item_of_tableau, items))
        violations, offsets = Ragged(self.competitions.violations, self.competitions.offsets).take(kept)
        return replace(
            self,
            values=self.values[items],
            competitions=Competitions(offsets, violations),
            cell_of_tableau=np.searchsorted(items, item_of_tableau[kept]) * self.values.shape[1] + samples[kept],
            share_of_tableau=self.share_of_tableau[kept],
            is_failed=self.is_failed[items],
        )

    def scores(self, weights: Array) -> Array:
        """Returns the shape (items, samples, settings)."""
        sums = weighted_sums(self.competitions, weights, self.cell_of_tableau, self.share_of_tableau, self.values.size)
        return sums.reshape(*self.values.shape, -1) + self.values[:, :, None]

    def curves(self, weights: Array) -> Array:
        """Means over the replicates that have a value, in the shape (items, sizes, settings)."""
        count = len(self.values) * len(self.sizes)
        point_of_cell = (np.arange(len(self.values))[:, None] * len(self.sizes) + self.size_of_sample).ravel()
        replicates = np.bincount(point_of_cell, ~np.isnan(self.values.ravel()), count)
        points = point_of_cell[self.cell_of_tableau]
        curves = weighted_sums(self.competitions, weights, points, self.share_of_tableau / replicates[points], count)
        with np.errstate(invalid="ignore"):
            curves += (np.bincount(point_of_cell, np.nan_to_num(self.values.ravel()), count) / replicates)[:, None]
        curves = curves.reshape(len(self.values), len(self.sizes), -1)
        curves[self.is_failed] = np.nan
        return curves


class Measurements:
    """One metric of some trials, read from a store."""

    def __init__(self, store: Store, metric: str, trials: Array, files: Iterable[StoredFile] | None = None) -> None:
        """`files` are those of the store's that have the trials, where that is known."""
        wanted, parts = np.unique(trials), [MEASUREMENTS.empty_table()]
        for file in store.manifest.files("measurements") if files is None else files:
            part = store.read_file(file)
            part = part.filter(pc.equal(part["metric"], metric))
            parts.append(part.filter(is_among(part["trial"].to_numpy(), wanted)))
        table = pa.concat_tables(parts)
        keys = pairs_in(table)
        rows = np.argsort(keys)
        # One more of each, for a key that is past the last.
        self._keys, self._rows = np.append(keys[rows], np.uint64(2**64 - 1)), np.append(rows, 0)
        self._table = table.select(["value", "tableaux"]).combine_chunks()

    def cells(self, trials: Array, sample_sizes: Sequence[int] | Array, items: Sequence[int]) -> Cells:
        """Where `trials` has a row for each of several fit settings, each item comes once for each of them."""
        keys = combine(trials.reshape(1, -1), np.array(items, np.uint64)[:, None]).ravel()
        places = np.searchsorted(self._keys, keys)
        is_lacking = self._keys[places] != keys
        found = self._table.take(pa.array(self._rows[places], mask=is_lacking))
        cells = found["tableaux"].combine_chunks()
        tableaux = cells.flatten()
        rivals = tableaux.flatten()
        values = np.where(cells.is_valid(), 0, found["value"].to_numpy())
        sizes, size_of_sample = np.unique(sample_sizes, return_inverse=True)
        per_cell, is_possible = cells.value_lengths().fill_null(0).to_numpy(), np.array(tableaux.is_valid())
        cell_of_tableau = np.repeat(np.arange(len(cells)), per_cell)[is_possible]
        violations = np.array(rivals.flatten()).reshape(len(rivals), -1) if len(rivals) else np.empty((0, 0))
        competitions = Competitions(offsets_of(tableaux.drop_null().value_lengths()), violations)
        shares = 1 / per_cell[cell_of_tableau]
        values, is_failed = values.reshape(-1, len(sample_sizes)), is_lacking.reshape(-1, len(sample_sizes)).any(axis=1)
        return Cells(sizes.tolist(), size_of_sample, values, competitions, cell_of_tableau, shares, is_failed)
