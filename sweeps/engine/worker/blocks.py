"""The work that turns a block of settings into stored onsets and orders."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from learners.data.ragged import Array
from storage.store.schemas import ANALYSES
from sweeps.orders.curves import Cells
from sweeps.orders.findings import judgement_of
from sweeps.orders.onsets import VERDICTS, Criteria, find_onsets, months_at, orderings, verdicts
from sweeps.plan.estimate import SECONDS_PER_BLOCK, SECONDS_PER_OPERATION


class Block(NamedTuple):
    """Some seeds of one model, each under the same weights."""

    keys: Array  # (seeds, points)
    is_due: Array  # (seeds, points)
    weights: Array  # (points, weights)
    cells: Cells  # with a row for each seed of each item
    criteria: Criteria
    months: Array | None  # the child's age at each utterance, if the samples take them in that order

    @property
    def seconds(self) -> float:
        return SECONDS_PER_BLOCK + len(self.weights) * self.cells.work * SECONDS_PER_OPERATION


def analyse_blocks(_: Any, blocks: Iterable[Block]) -> dict[str, pa.Table]:
    return {"analyses": pa.concat_tables(map(_analyse, blocks)).combine_chunks()}


def _analyse(block: Block) -> pa.Table:
    criteria, count = block.criteria, block.keys.size
    by_seed = block.cells.curves(block.weights).reshape(len(criteria.labels), len(block.keys), -1, len(block.weights))
    curves = by_seed.swapaxes(1, 2).reshape(len(criteria.labels), -1, count)
    onset, first_above, recrossings = find_onsets(curves, block.cells.sizes, criteria.threshold, criteria.crossing)
    ordered, is_unknown = criteria.ordered_items, np.isnan(onset)
    spellings, which = orderings(onset[ordered], [criteria.labels[item] for item in ordered])
    columns = {
        "analysis": block.keys.ravel(),
        "ordering": pa.array(spellings, pa.string()).take(which),
        "verdict": pa.array(VERDICTS).take(verdicts(onset[ordered])) if criteria.order else pa.nulls(count),
        "onset": _per_item(onset, ~np.isfinite(onset)),
        "first_above": _per_item(first_above, is_unknown),
        "recrossings": _per_item(recrossings, is_unknown),
        "onset_months": pa.nulls(count),
    }
    if block.months is not None:
        columns["onset_months"] = _per_item(months_at(onset, block.months), ~np.isfinite(onset))
    columns |= judgement_of(curves, block.cells.sizes, criteria).columns()
    table = pa.table(columns).select(ANALYSES.names).cast(ANALYSES)
    return table if block.is_due.all() else table.filter(block.is_due.ravel())


def _per_item(values: Array, is_null: Array) -> pa.Array:
    offsets = np.arange(0, values.size + 1, len(values))
    return pa.ListArray.from_arrays(offsets, pa.array(values.T.ravel(), mask=is_null.T.ravel()))
