"""What a plan will cost, given what a store holds."""

from typing import NamedTuple

from learners.data.ragged import Array
from storage.store.reader import Store
from storage.store.schemas import WHOLE_SAMPLE
from sweeps.plan.backlog import Backlog, sweep_key
from sweeps.plan.identity import Identities
from sweeps.plan.plan import FitSetting, Plan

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
    waiting = list(backlog.waiting(retry_failed=False))
    unanalysed = list(backlog.unanalysed(complete_only=False))
    seconds = sum(backlog.seconds(trial, items) for trial, items in waiting) + analysis_seconds(unanalysed)
    size = sum(
        trial.cost.bytes * (WHOLE_SAMPLE in items) + BYTES_PER_MEASUREMENT * len(items) for trial, items in waiting
    ) + sum(len(rows) for _, rows in unanalysed) * (BYTES_PER_SETTING + BYTES_PER_ONSET * len(plan.items))
    samples = len({trial.sample for trial in backlog.trials})
    done, failed = int(backlog.is_done.sum()), int(backlog.is_given_up.sum())
    return Estimate(plan.setting_count, samples, len(plan.trials), done, failed, seconds, size)


def analysis_seconds(unanalysed: list[tuple[FitSetting, Array]]) -> float:
    seconds = 0.0
    for fit_setting, rows in unanalysed:
        is_main = fit_setting.metric == next(iter(fit_setting.model.learner.item_metrics))
        cells = len(rows) * len(fit_setting.samples) * len(fit_setting.criteria.labels)
        operations = cells * (OPERATIONS_PER_MAIN_CELL if is_main else OPERATIONS_PER_OTHER_CELL)
        seconds += SECONDS_PER_BLOCK + operations * SECONDS_PER_OPERATION
    return seconds
