"""Cuts the settings that lack an analysis into blocks, holding only a part of the measurements at a time."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from learners.data.ragged import Array
from storage.keys import positions_among, run_starts
from storage.store.manifest import StoredFile
from storage.store.reader import Store
from sweeps.engine.worker.blocks import Block
from sweeps.orders.curves import Measurements
from sweeps.plan.backlog import Unanalysed
from sweeps.plan.estimate import SECONDS_PER_OPERATION
from sweeps.plan.series import Series
from sweeps.plan.trials import Distinct

MAX_BLOCK_ONSETS = 50_000
MAX_BLOCK_CELLS = 50_000
MAX_HELD_CELLS = 1_000_000

Seeds = tuple[Series, Array, Array]
"""Positions of some seeds of a series, and which of their settings are due."""


def blocks_of(store: Store, unanalysed: list[Unanalysed], seconds: float) -> Iterator[Block]:
    """Each block takes at most about that many seconds."""
    files = _Files(store, unanalysed[0].series.trials.distinct)
    for part in _parts(unanalysed):
        trials = np.concatenate([series.trial_keys[seeds].ravel() for series, seeds, _ in part])
        measurements = cache(partial(Measurements, store, trials=trials, files=files.of(part)))
        for series, seeds, is_due in part:
            criteria, due_points = series.criteria, np.flatnonzero(is_due.any(axis=0))
            cells = measurements(series.metric).cells(
                series.trial_keys[seeds], series.samples["size"], criteria.item_keys
            )
            step = 1 + int(min(seconds / (cells.work * SECONDS_PER_OPERATION), MAX_BLOCK_ONSETS / len(cells.values)))
            for start in range(0, len(due_points), step):
                points = due_points[start : start + step]
                keys = series.analysis_keys(seeds, points)
                yield Block(
                    keys, is_due[:, points], series.weights[points], cells, criteria, series.panel.population.months
                )


def _parts(unanalysed: list[Unanalysed]) -> Iterator[list[Seeds]]:
    part: list[Seeds] = []
    held = 0
    for series, is_due in unanalysed:
        items, due_seeds = len(series.criteria.labels), np.flatnonzero(is_due.any(axis=1))
        cells = items * series.panel.shape[1]
        step = max(1, min(MAX_BLOCK_CELLS // cells, MAX_BLOCK_ONSETS // (items * len(series.weights))))
        for start in range(0, len(due_seeds), step):
            if held > MAX_HELD_CELLS:
                yield part
                part, held = [], 0
            seeds = due_seeds[start : start + step]
            part.append((series, seeds, is_due[seeds]))
            held += cells * len(seeds)
    yield part


class _Files:
    """Knows which trials each file of measurements has, so that a part reads only its own."""

    def __init__(self, store: Store, distinct: Distinct) -> None:
        self._store, self._distinct = store, distinct
        self._rows: dict[StoredFile, Array] = {}

    def of(self, part: list[Seeds]) -> list[StoredFile]:
        is_wanted = np.zeros(len(self._distinct.keys) + 1, bool)  # the last is for the trials of other sweeps
        for series, seeds, _ in part:
            is_wanted[series.trial_rows[seeds]] = True
        return [file for file in self._store.manifest.files("measurements") if is_wanted[self._rows_in(file)].any()]

    def _rows_in(self, file: StoredFile) -> Array:
        if file not in self._rows:
            trials = self._store.keys_in(file, "trial")
            self._rows[file] = positions_among(self._distinct.keys, trials[run_starts(trials)])
        return self._rows[file]
