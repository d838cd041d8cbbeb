"""Fetches stored fits, for the trials that read them."""

from functools import lru_cache

import numpy as np
import pyarrow as pa

from learners.data.ragged import Array
from storage.keys import positions_among
from storage.store.manifest import Segment
from storage.store.reader import Store, is_fit
from storage.store.schemas import CHAINS_TABLE, SHARED_TABLES

KEPT_SEGMENTS = 4


class FitReader:
    """It keeps the last segments read, so ask in the order of `positions`."""

    def __init__(self, store: Store, trials: Array) -> None:
        """`trials` has the keys of all that may be asked for, distinct and in rising order."""
        self._store, self._trials = store, trials
        self._segments: list[Segment] = []
        self._positions = np.full(len(trials) + 1, -1, np.int32)  # the last is for trials that nobody asks for
        self._listed: set[str] = set()
        self._revision: int | None = None
        self._load = lru_cache(KEPT_SEGMENTS)(self._read)

    def _follow(self) -> None:
        """Looks into new segments, since a fit may have been merged into one."""
        manifest = self._store.manifest
        if self._revision == manifest.revision:
            return
        self._revision = manifest.revision
        listed = {segment["outcomes"].name: segment for segment in manifest.segments if "outcomes" in segment}
        for name in listed.keys() - self._listed:
            outcomes = self._store.read_file(listed[name]["outcomes"], ["trial", "item", "error"])
            fitted = outcomes["trial"].to_numpy()[is_fit(outcomes)]
            self._positions[positions_among(self._trials, fitted)] = len(self._segments)
            self._segments.append(listed[name])
        self._listed = set(listed)

    def positions(self, trials: Array) -> Array:
        self._follow()
        return self._positions[positions_among(self._trials, trials)]

    def tables(self, trial: int, chains: bool = False) -> dict[str, pa.Table]:
        """The rows of one trial's fit by table id, or else those of its chains."""
        self._follow()
        loaded = self._load(int(self._positions[self._trials.searchsorted(np.uint64(trial))]), chains)
        # take copies, where a slice would carry its whole segment to the worker.
        return {name: table.take(np.array(rows.get(trial, ()), np.int64)) for name, (table, rows) in loaded.items()}

    def _read(self, position: int, chains: bool) -> dict[str, tuple[pa.Table, dict[int, range]]]:
        return {
            table: _with_rows_by_trial(self._store.read_file(file))
            for table, file in self._segments[position].items()
            if table not in SHARED_TABLES and (table == CHAINS_TABLE) == chains
        }


def _with_rows_by_trial(table: pa.Table) -> tuple[pa.Table, dict[int, range]]:
    trials, starts, counts = np.unique(table["trial"].to_numpy(), return_index=True, return_counts=True)
    rows = map(range, starts.tolist(), (starts + counts).tolist())
    return table.combine_chunks(), dict(zip(trials.tolist(), rows, strict=True))
