"""The results of a batch, as they go back to the driver."""

from collections import defaultdict
from typing import Any, NamedTuple

import pyarrow as pa

from storage.checkpoints import Checkpoint
from storage.store.encoding import Encoded, encoded_segment
from storage.store.schemas import MEASUREMENTS, OUTCOMES

# Of rows in memory. Less than the first is not worth files of its own, so the driver joins it to other results.
LEAST_SEGMENT_BYTES, MOST_SEGMENT_BYTES = 4_000_000, 48_000_000
BYTES_PER_ROW = 200  # about, for the outcomes and measurements

Row = dict[str, Any]
Tables = dict[str, pa.Table]
Measurement = tuple[int, int, str, float | None, Any]
"""In the order of the stored columns."""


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
        columns = zip(*self._measurements, strict=True) if self._measurements else [()] * len(MEASUREMENTS)
        arrays = [pa.array(column, field.type) for column, field in zip(columns, MEASUREMENTS, strict=True)]
        return {name: pa.concat_tables(tables).combine_chunks() for name, tables in self._fits.items()} | {
            "outcomes": outcomes_table(self._outcomes),
            "measurements": pa.Table.from_arrays(arrays, schema=MEASUREMENTS),
        }


def outcomes_table(outcomes: list[tuple[Row, list[int]]]) -> pa.Table:
    """A row for each item of each outcome."""
    table = pa.Table.from_pylist([outcome for outcome, _ in outcomes], OUTCOMES)
    table = table.take([row for row, (_, items) in enumerate(outcomes) for _ in items])
    column = OUTCOMES.field("item")
    items = pa.array([item for _, items in outcomes for item in items], column.type)
    return table.set_column(OUTCOMES.get_field_index("item"), column, items)
