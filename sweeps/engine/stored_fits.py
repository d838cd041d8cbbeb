"""Fetches stored fits, for the trials that read them."""

import numpy as np
import pyarrow as pa

from storage.store.manifest import Segment
from storage.store.reader import Store, is_fit
from storage.store.schemas import SHARED_TABLES


class FitReader:
    """Fetches stored fits. It keeps the last segments read, so ask in the order of `position`."""

    KEPT_SEGMENTS = 4

    def __init__(self, store: Store) -> None:
        self._store = store
        self._loaded: dict[str, dict[str, tuple[pa.Table, dict[int, range]]]] = {}
        self._index()

    def _index(self) -> None:
        self._segments = [segment for segment in self._store.manifest.segments if "outcomes" in segment]
        self._positions: dict[int, int] = {}
        for position, segment in enumerate(self._segments):
            outcomes = self._store.read_file(segment["outcomes"], ["trial", "item", "error"])
            self._positions |= dict.fromkeys(outcomes["trial"].to_numpy()[is_fit(outcomes)].tolist(), position)

    def position(self, trial: int) -> int:
        return self._positions[trial]

    def tables(self, trial: int) -> dict[str, pa.Table]:
        """The rows of one trial's fit, by table id."""
        if self._segments[self._positions[trial]] not in self._store.manifest.segments:
            self._index()  # it has been merged into another
        loaded = self._load(self._segments[self._positions[trial]])
        # take copies, where a slice would carry its whole segment to the worker.
        return {name: table.take(np.array(rows.get(trial, ()), np.int64)) for name, (table, rows) in loaded.items()}

    def _load(self, segment: Segment) -> dict[str, tuple[pa.Table, dict[int, range]]]:
        name = segment["outcomes"].name
        loaded = self._loaded.pop(name, None) or {
            table: _with_rows_by_trial(self._store.read_file(file))
            for table, file in segment.items()
            if table not in SHARED_TABLES
        }
        self._loaded = dict([*self._loaded.items(), (name, loaded)][-self.KEPT_SEGMENTS :])
        return loaded


def _with_rows_by_trial(table: pa.Table) -> tuple[pa.Table, dict[int, range]]:
    trials, starts, counts = np.unique(table["trial"].to_numpy(), return_index=True, return_counts=True)
    rows = map(range, starts.tolist(), (starts + counts).tolist())
    return table.combine_chunks(), dict(zip(trials.tolist(), rows, strict=True))
