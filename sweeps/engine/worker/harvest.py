"""The results of a batch, as they go back to the driver."""

from collections import defaultdict
from collections.abc import Sequence, Sized
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from learners.data.ragged import Array, offsets_of
from storage.checkpoints import Checkpoint
from storage.store.encoding import Encoded, encoded_segment
from storage.store.schemas import MEASUREMENTS, OUTCOMES

# Of rows in memory. Less than the first is not worth files of its own, so the driver joins it to other results.
LEAST_SEGMENT_BYTES, MOST_SEGMENT_BYTES = 4_000_000, 48_000_000
BYTES_PER_ROW = 200  # about, for the outcomes and measurements

Row = dict[str, Any]
Tables = dict[str, pa.Table]
Measurement = tuple[int, int, str, float | None, Any]
"""In the order of the stored columns. Each tableau is an array in the shape (rivals, weights)."""


class Harvest(NamedTuple):
    segments: list[list[Encoded]]
    tables: Tables  # the rest of the rows
    checkpoints: list[Checkpoint]
    failed_chains: dict[int, Row]  # the outcome that each gives its trials
    inputs: set[str]  # each list of what users' learners have read, as JSON
    compiled: dict[str, float]  # the seconds for which a node compiled kernels


class Reaper:
    """Gathers rows trial by trial."""

    def __init__(self) -> None:
        self.harvest = Harvest([], {}, [], {}, set(), {})
        self._start_segment()

    def _start_segment(self) -> None:
        self._outcomes: list[tuple[Row, list[int]]] = []
        self._measurements: list[Measurement] = []
        self._fits: dict[str, list[pa.Table]] = defaultdict(list)
        self._bytes = 0

    def add_outcome(self, outcome: Row, items: list[int]) -> None:
        self._outcomes.append((outcome, items))
        self._bytes += BYTES_PER_ROW * len(items)
        self.note_inputs(outcome.get("files"))

    def add_measurements(self, rows: list[Measurement]) -> None:
        self._measurements += rows
        self._bytes += BYTES_PER_ROW * len(rows)

    def add_fit(self, tables: Tables) -> None:
        for name, table in tables.items():
            self._fits[name].append(table)
            self._bytes += table.get_total_buffer_size()

    def note_inputs(self, inputs: str | None) -> None:
        if inputs:
            self.harvest.inputs.add(inputs)

    def end_trial(self) -> None:
        if self._bytes > MOST_SEGMENT_BYTES:
            self._encode()

    def gathered(self) -> Harvest:
        if self._bytes > LEAST_SEGMENT_BYTES:
            self._encode()
        return self.harvest._replace(tables=self._tables() if self._outcomes else {})

    def _encode(self) -> None:
        self.harvest.segments.append(list(encoded_segment(self._tables())))
        self._start_segment()

    def _tables(self) -> Tables:
        *columns, cells = zip(*self._measurements, strict=True) if self._measurements else [()] * len(MEASUREMENTS)
        arrays = [pa.array(column, field.type) for column, field in zip(columns, MEASUREMENTS, strict=False)]
        return {name: pa.concat_tables(tables).combine_chunks() for name, tables in self._fits.items()} | {
            "outcomes": outcomes_table(self._outcomes),
            "measurements": pa.Table.from_arrays([*arrays, _tableaux_column(cells)], schema=MEASUREMENTS),
        }


def _tableaux_column(cells: Sequence[Sequence[Array | None] | None]) -> pa.Array:
    tableaux = [tableau for cell in cells if cell for tableau in cell]
    matrices = [tableau for tableau in tableaux if tableau is not None]
    rival_counts, weight_counts = np.array([matrix.shape for matrix in matrices], np.int64).reshape(-1, 2).T
    violations = np.concatenate([np.empty(0), *matrices], axis=None)
    rivals = pa.ListArray.from_arrays(offsets_of(weight_counts.repeat(rival_counts)), violations)
    return _lists(cells, _lists(tableaux, rivals))


def _lists(rows: Sequence[Sized | None], values: pa.Array) -> pa.Array:
    lengths = np.array([-1 if row is None else len(row) for row in rows], np.int64)
    return pa.ListArray.from_arrays(offsets_of(np.maximum(lengths, 0)), values, mask=pa.array(lengths < 0))


def outcomes_table(outcomes: list[tuple[Row, list[int]]]) -> pa.Table:
    """A row for each item of each outcome."""
    table = pa.Table.from_pylist([outcome for outcome, _ in outcomes], OUTCOMES)
    table = table.take(np.arange(len(outcomes)).repeat([len(items) for _, items in outcomes]))
    column = OUTCOMES.field("item")
    items = pa.array([item for _, items in outcomes for item in items], column.type)
    return table.set_column(OUTCOMES.get_field_index("item"), column, items)
