"""What a plan will cost, given what a store holds."""

from typing import NamedTuple

import numpy as np

from storage.store.reader import Store
from sweeps.plan.backlog import Backlog, Unanalysed, sweep_key
from sweeps.plan.identity import Identities
from sweeps.plan.plan import Plan

SECONDS_PER_OPERATION = 1.2e-9
SECONDS_PER_BLOCK = 0.002
BYTES_PER_SETTING = 30
BYTES_PER_ONSET = 6
BYTES_PER_MEASUREMENT = 150
# A cell's tableaux are not known before its trial has run. A main metric has few rivals; others, many.
OPERATIONS_PER_MAIN_CELL = 4
OPERATIONS_PER_OTHER_CELL = 30


class Estimate(NamedTuple):
    settings: int
    samples: int
    trials: int
    stored: int
    failed: int
    seconds: float
    bytes: float


def estimate(plan: Plan, store: Store) -> Estimate:
    backlog = Backlog(Identities(plan, store).plan(), store, sweep_key(plan))
    trials, work = backlog.plan.trials, backlog.work(retry_failed=False)
    unanalysed = list(backlog.unanalysed(complete_only=False))
    size = (
        trials.costs_at(*trials.locate(work.rows[work.needs_fit]))[:, 1].sum()
        + BYTES_PER_MEASUREMENT * int(work.item_counts.sum(dtype=np.int64))
        + sum(is_due.sum() for _, is_due in unanalysed) * (BYTES_PER_SETTING + BYTES_PER_ONSET * len(plan.items))
    )
    hearing = sum(each.seconds for each in plan.impressions.values()) * len(work.rows) / len(trials)
    return Estimate(
        settings=plan.setting_count,
        samples=trials.heard_sample_count(),
        trials=len(trials),
        stored=int(backlog.is_done.sum()),
        failed=int(backlog.is_given_up.sum()),
        seconds=work.seconds.sum() + hearing + analysis_seconds(unanalysed),
        bytes=size,
    )


def analysis_seconds(unanalysed: list[Unanalysed]) -> float:
    seconds = 0.0
    for series, is_due in unanalysed:
        is_main = series.metric == next(iter(series.model.learner.item_metrics))
        cells = int(is_due.sum()) * series.panel.shape[1] * len(series.criteria.labels)
        operations = cells * (OPERATIONS_PER_MAIN_CELL if is_main else OPERATIONS_PER_OTHER_CELL)
        seconds += SECONDS_PER_BLOCK + operations * SECONDS_PER_OPERATION
    return seconds
