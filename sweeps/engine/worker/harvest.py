"""The results of a batch, as they go back to the driver."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from learners.contract import Fit, Table
from learners.data.ragged import size_in_bytes
from storage.checkpoints import Checkpoint
from storage.store.encoding import Encoded, encoded_segment
from storage.store.fits import FitTable
from storage.store.schemas import OUTCOMES
from sweeps.engine.worker.measurements import Measurement, MeasurementColumns

# Of rows in memory. Less than the first is not worth files of its own, so the driver joins it to other results.
LEAST_SEGMENT_BYTES, MOST_SEGMENT_BYTES = 4_000_000, 48_000_000
BYTES_PER_ROW = 200  # about, for the outcomes and measurements

Row = dict[str, Any]
Tables = dict[str, pa.Table]


@dataclass
class Harvest:
    segments: list[list[Encoded]] = field(default_factory=list)
    tables: Tables = field(default_factory=dict)  # the rest of the rows
    checkpoints: list[Checkpoint] = field(default_factory=list)
    handed_on: dict[int, Checkpoint] = field(default_factory=dict)  # by trial: its chain, for the next size
    failed_chains: dict[int, Row] = field(default_factory=dict)  # the outcome that each gives its trials
    failed_fits: set[int] = field(default_factory=set)
    inputs: set[str] = field(default_factory=set)  # each list of what users' learners have read, as JSON
    compiled: dict[str, float] = field(default_factory=dict)  # the seconds for which a node compiled kernels

    def __getstate__(self) -> dict[str, Any]:
        """Tables travel as Arrow's own streams, which the driver reads several times as quickly as Ray's form."""
        return vars(self) | {"tables": {name: _as_stream(table) for name, table in self.tables.items()}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        tables = {name: pa.ipc.open_stream(stream).read_all() for name, stream in state["tables"].items()}
        vars(self).update(state, tables=tables)


def _as_stream(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


class Reaper:
    """Gathers rows trial by trial."""

    def __init__(self) -> None:
        self.harvest = Harvest()
        self._start_segment()

    def _start_segment(self) -> None:
        self._outcomes: list[tuple[Row, list[int]]] = []
        self._measurements = MeasurementColumns()
        self._fits: dict[str, list[pa.Table]] = defaultdict(list)
        self._unencoded: dict[tuple[FitTable, tuple[str, ...]], dict[int, Table]] = defaultdict(dict)
        self._bytes = 0

    def add_outcome(self, outcome: Row, items: list[int]) -> None:
        self._outcomes.append((outcome, items))
        self._bytes += BYTES_PER_ROW * len(items)
        self.note_inputs(outcome.get("files"))

    def add_measurements(self, rows: list[Measurement]) -> None:
        self._measurements.add(rows)
        self._bytes += BYTES_PER_ROW * len(rows)

    def add_unencoded(self, trial: int, fit: Fit, tables: Sequence[FitTable], symbols: tuple[str, ...]) -> None:
        """Takes a built-in learner's fit. A user's is encoded by its trial, so that a fault in it fails that alone."""
        for table in tables:
            self._unencoded[table, symbols][trial] = fit[table.name]
            self._bytes += sum(map(size_in_bytes, fit[table.name].values()))

    def add_encoded(self, tables: Tables) -> None:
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
        elif self._outcomes:
            self.harvest.tables = self._tables()
        return self.harvest

    def _encode(self) -> None:
        self.harvest.segments.append(list(encoded_segment(self._tables())))
        self._start_segment()

    def _tables(self) -> Tables:
        for (table, symbols), fits in self._unencoded.items():
            self._fits[table.id].append(table.encode(fits, symbols))
        return {name: pa.concat_tables(tables).combine_chunks() for name, tables in self._fits.items()} | {
            "outcomes": outcomes_table(self._outcomes),
            "measurements": self._measurements.table(),
        }


def outcomes_table(outcomes: list[tuple[Row, list[int]]]) -> pa.Table:
    """A row for each item of each outcome."""
    table = pa.Table.from_pylist([outcome for outcome, _ in outcomes], OUTCOMES)
    table = table.take(np.arange(len(outcomes)).repeat([len(items) for _, items in outcomes]))
    column = OUTCOMES.field("item")
    items = pa.array([item for _, items in outcomes for item in items], column.type)
    return table.set_column(OUTCOMES.get_field_index("item"), column, items)
