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
        self._names: list[str] = []  # of the segments that have been looked into
        self._positions = np.full(len(trials) + 1, -1, np.int32)  # the last is for trials that nobody asks for
        self._by_name: dict[str, Segment] = {}
        self._revision: int | None = None
        self._load = lru_cache(KEPT_SEGMENTS)(self._read)

    def _listed(self) -> dict[str, Segment]:
        manifest = self._store.manifest
        if self._revision != manifest.revision:
            self._revision = manifest.revision
            self._by_name = {each["outcomes"].name: each for each in manifest.segments if "outcomes" in each}
        return self._by_name

    def _index_new_segments(self) -> None:
        for name in self._listed().keys() - set(self._names):
            outcomes = self._store.read_file(self._listed()[name]["outcomes"], ["trial", "item", "error"])
            fitted = outcomes["trial"].to_numpy()[is_fit(outcomes)]
            self._positions[positions_among(self._trials, fitted)] = len(self._names)
            self._names.append(name)

    def positions(self, trials: Array) -> Array:
        self._index_new_segments()
        return self._positions[positions_among(self._trials, trials)]

    def tables(self, trial: int, chains: bool = False) -> dict[str, pa.Table]:
        """The rows of one trial's fit by table id, or else those of its chains."""
        row = self._trials.searchsorted(np.uint64(trial))
        if self._positions[row] < 0 or self._names[self._positions[row]] not in self._listed():
            self._index_new_segments()  # its segment may have been merged into another
        loaded = self._load(self._names[self._positions[row]], chains)
        # take copies, where a slice would carry its whole segment to the worker.
        return {name: table.take(np.array(rows.get(trial, ()), np.int64)) for name, (table, rows) in loaded.items()}

    def _read(self, name: str, chains: bool) -> dict[str, tuple[pa.Table, dict[int, range]]]:
        return {
            table: _with_rows_by_trial(self._store.read_file(file))
            for table, file in self._listed()[name].items()
            if table not in SHARED_TABLES and (table == CHAINS_TABLE) == chains
        }


def _with_rows_by_trial(table: pa.Table) -> tuple[pa.Table, dict[int, range]]:
    trials, starts, counts = np.unique(table["trial"].to_numpy(), return_index=True, return_counts=True)
    rows = map(range, starts.tolist(), (starts + counts).tolist())
    return table.combine_chunks(), dict(zip(trials.tolist(), rows, strict=True))
