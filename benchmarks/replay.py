"""A worker that stands in for a cluster: it computes one batch, and gives its rows again for every later one."""

import math
from collections.abc import Iterable
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from storage.store.encoding import encoded_segment
from sweeps.engine.worker import harvest
from sweeps.engine.worker.harvest import Harvest
from sweeps.engine.worker.trials import Shared, Unit, run_units

_first: dict[str, tuple[pa.Table, pa.Array]] = {}  # each table, and the position of each row's trial in its batch


def replay_units(shared: Shared, units: Iterable[Unit]) -> Harvest:
    units = list(units)
    keys = pa.array(np.array([unit.key for unit in units], np.uint64))
    if not _first:
        with patch.multiple(harvest, LEAST_SEGMENT_BYTES=math.inf, MOST_SEGMENT_BYTES=math.inf):
            for name, table in run_units(shared, units).tables.items():
                _first[name] = table, pc.index_in(table["trial"], keys)
    size = sum(table.get_total_buffer_size() for table, _ in _first.values())
    parts = np.array_split(np.arange(len(keys)), 1 + size // harvest.MOST_SEGMENT_BYTES)
    segments = [_rows(keys, part) for part in parts]
    if size < harvest.LEAST_SEGMENT_BYTES:
        return Harvest(tables=segments[0])
    return Harvest([list(encoded_segment(tables)) for tables in segments])


def _rows(keys: pa.Array, chosen: np.ndarray) -> dict[str, pa.Table]:
    tables = {}
    for name, (table, positions) in _first.items():
        is_chosen = pc.is_in(positions, pa.array(chosen, pa.int32()))
        tables[name] = table.filter(is_chosen).set_column(0, "trial", keys.take(positions.filter(is_chosen)))
    return tables
