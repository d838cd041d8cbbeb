"""The work that turns a block of settings into stored onsets and orders."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from learners.data.ragged import Array
from storage.store.reader import Store
from storage.store.schemas import ANALYSES
from sweeps.orders.curves import Cells, Measurements
from sweeps.orders.onsets import VERDICTS, Criteria, find_onsets, fits_findings, is_above, orderings, verdicts
from sweeps.plan.estimate import SECONDS_PER_BLOCK, SECONDS_PER_OPERATION
from sweeps.plan.plan import FitSetting

MAX_BLOCK_ONSETS = 200_000


class Block(NamedTuple):
    keys: Array
    weights: Array
    cells: Cells
    criteria: Criteria

    @property
    def seconds(self) -> float:
        return SECONDS_PER_BLOCK + len(self.keys) * self.cells.work * SECONDS_PER_OPERATION


def blocks_of(store: Store, unanalysed: list[tuple[FitSetting, Array]], seconds: float) -> Iterator[Block]:
    """Each block takes at most about that many seconds."""
    trials = np.concatenate([fit_setting.trials for fit_setting, _ in unanalysed])
    measurements = cache(lambda metric: Measurements(store, metric, trials))
    for fit_setting, rows in unanalysed:
        criteria = fit_setting.criteria
        sizes = [replicate.size.size for replicate in fit_setting.samples]
        cells = measurements(fit_setting.metric).cells(fit_setting.trials, sizes, criteria.item_keys)
        step = 1 + int(min(seconds / (cells.work * SECONDS_PER_OPERATION), MAX_BLOCK_ONSETS / len(criteria.labels)))
        for start in range(0, len(rows), step):
            part = rows[start : start + step]
            yield Block(fit_setting.analysis_keys[part], fit_setting.weights[part], cells, criteria)


def analyse_blocks(_: Any, blocks: Iterable[Block]) -> dict[str, pa.Table]:
    return {"analyses": pa.concat_tables(map(_analyse, blocks)).combine_chunks()}


def _analyse(block: Block) -> pa.Table:
    criteria, count = block.criteria, len(block.keys)
    curves = block.cells.curves(block.weights)
    onset, first_above, recrossings = find_onsets(curves, block.cells.sizes, criteria.threshold, criteria.crossing)
    ordered, is_unknown = criteria.ordered_items, np.isnan(onset)
    spellings, which = orderings(onset[ordered], [criteria.labels[item] for item in ordered])
    columns = {
        "analysis": block.keys,
        "ordering": pa.array(spellings, pa.string()).take(which),
        "verdict": pa.array(VERDICTS).take(verdicts(onset[ordered])) if criteria.order else pa.nulls(count),
        "fits_findings": pa.nulls(count),
        "onset": _per_item(onset, ~np.isfinite(onset)),
        "first_above": _per_item(first_above, is_unknown),
        "recrossings": _per_item(recrossings, is_unknown),
    }
    if criteria.findings:
        fits = fits_findings(is_above(curves, criteria.threshold), criteria.findings)
        tested = [item for _, item, _ in criteria.findings]
        columns["fits_findings"] = pa.array(fits, mask=is_unknown[tested].any(axis=0))
    return pa.table(columns).cast(ANALYSES)


def _per_item(values: Array, is_null: Array) -> pa.Array:
    offsets = np.arange(0, values.size + 1, len(values))
    return pa.ListArray.from_arrays(offsets, pa.array(values.T.ravel(), mask=is_null.T.ravel()))
