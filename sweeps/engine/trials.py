"""What a worker does with a trial: draw the sample, fit, measure, and return rows."""

import math
import socket
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from learners.contract import Fit, Learner, Metrics, Tableaux
from learners.data.items import Item
from learners.kernels.time_limit import time_limit
from storage.store.fits import FitTable
from storage.store.schemas import MEASUREMENTS, OUTCOMES, WHOLE_SAMPLE
from sweeps.models.plugins import describe_error, file_of
from sweeps.plan.plan import Trial

Tables = dict[str, pa.Table]


class Shared(NamedTuple):
    """Sent to each node once."""

    sweep: str
    corpora: Mapping[int, Any]
    items: Mapping[int, Item]
    enforces_timeouts: bool


class Unit(NamedTuple):
    trial: Trial
    items: list[int]  # still to measure; WHOLE_SAMPLE among them if it is still to fit
    stored_fit: Tables | None = None
    front_end_fit: Tables | None = None


def run_units(shared: Shared, units: Sequence[Unit]) -> Tables:
    outcomes: list[dict[str, Any]] = []
    measurements: list[dict[str, Any]] = []
    fits = defaultdict(list)
    for unit in units:
        started, waiting, error = time.perf_counter(), unit.items, None
        try:
            with time_limit(unit.trial.model.timeout if shared.enforces_timeouts else None):
                # A fit is kept even if its items then fail.
                for items, rows, tables in _steps(shared, unit):
                    measurements += rows
                    for name, table in tables.items():
                        fits[name].append(table)
                    outcomes += outcome_rows(shared.sweep, unit.trial, items, None, time.perf_counter() - started)
                    waiting = [item for item in waiting if item not in items]
        except (Exception, SystemExit) as caught:
            error = describe_error(caught, file_of(unit.trial.model.learner))
        outcomes += outcome_rows(shared.sweep, unit.trial, waiting, error, time.perf_counter() - started)
    return {name: pa.concat_tables(tables).combine_chunks() for name, tables in fits.items()} | {
        "outcomes": pa.Table.from_pylist(outcomes, OUTCOMES),
        "measurements": pa.Table.from_pylist(measurements, MEASUREMENTS),
    }


def _steps(shared: Shared, unit: Unit) -> Iterator[tuple[list[int], list[dict[str, Any]], Tables]]:
    trial, learner = unit.trial, unit.trial.model.learner
    sample = trial.sample.draw(shared.corpora[trial.sample.corpus])
    symbols = sample.alphabet.symbols
    if trial.model.front_end and unit.front_end_fit:
        front_end = trial.model.front_end.learner
        sample = front_end.apply(sample, _decode(front_end, unit.front_end_fit, symbols))
    if unit.stored_fit is None:
        fit = learner.fit(sample, np.random.default_rng(trial.key))
        tables = {
            table.id: table.encode(trial.key, fit[table.name], symbols) for table in FitTable.declared(learner.tables)
        }
        yield (
            [WHOLE_SAMPLE],
            _rows(trial, WHOLE_SAMPLE, learner.measure(sample, fit), learner.sample_metrics),
            tables,
        )
    else:
        fit = _decode(learner, unit.stored_fit, symbols)
    if keys := [key for key in unit.items if key != WHOLE_SAMPLE]:
        measured = learner.measure_items(sample, fit, [shared.items[key] for key in keys])
        pairs = zip(keys, measured, strict=True)
        yield (
            keys,
            [row for key, metrics in pairs for row in _rows(trial, key, metrics, learner.item_metrics)],
            {},
        )


def _decode(learner: Learner, stored: Tables, symbols: tuple[str, ...]) -> Fit:
    return {table.name: table.decode(stored[table.id], symbols) for table in FitTable.declared(learner.tables)}


def _rows(trial: Trial, item: int, metrics: Metrics, declared: Mapping[str, str]) -> list[dict[str, Any]]:
    if set(metrics) != set(declared):
        raise ValueError(f"the learner declares the metrics {list(declared)} but returned {list(metrics)}")
    rows = []
    for metric, value in metrics.items():
        row: dict[str, Any] = {"trial": trial.key, "item": item, "metric": metric}
        if isinstance(value, Tableaux):
            row["tableaux"] = value.tableaux or None
        elif value is not None and math.isfinite(value):
            row["value"] = float(value)
        rows.append(row)
    return rows


def outcome_rows(
    sweep: str, trial: Trial, items: Sequence[int], error: str | None, seconds: float | None = None
) -> list[dict[str, Any]]:
    """With no seconds, the trial never reported back."""
    outcome = {
        "trial": trial.key,
        "error": error,
        "sweep": sweep,
        "learner": trial.model.learner.name,
        "seconds": seconds,
        "estimate": trial.cost.seconds,
        "node": None if seconds is None else socket.gethostname(),
        "finished": time.time(),
    }
    return [outcome | {"item": item} for item in items]
