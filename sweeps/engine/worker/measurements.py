"""A learner's metrics as rows. Whatever cannot be a measurement fails here, and is never stored as one."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from learners.contract import Learner, Metrics, Tableaux
from storage.store.schemas import WHOLE_SAMPLE
from sweeps.engine.worker.harvest import Measurement


class Malformed(ValueError):
    """A learner returned something that the contract does not allow. No line of its code raised."""


def measurement_rows(
    learner: type[Learner], trial: int, item: int, metrics: Metrics, is_users: bool
) -> list[Measurement]:
    declared = learner.sample_metrics if item == WHOLE_SAMPLE else learner.item_metrics
    if not isinstance(metrics, Mapping) or metrics.keys() != declared.keys():
        returned = list(metrics) if isinstance(metrics, Mapping) else metrics
        raise Malformed(f"the learner declares the metrics {list(declared)} but returned {returned!r:.200}")
    rows: list[Measurement] = []
    for metric, value in metrics.items():
        if isinstance(value, Tableaux):
            tableaux = _checked(metric, value, learner) if is_users else value.tableaux
            rows.append((trial, item, metric, None, tableaux or None))
        else:
            rows.append((trial, item, metric, None if value is None else _finite(metric, value), None))
    return rows


def _finite(metric: str, value: Any) -> float:
    try:
        is_finite = math.isfinite(value)
    except (TypeError, ValueError, OverflowError):
        raise Malformed(f"the metric {metric} is {value!r:.60}, which is no number") from None
    if not is_finite:
        raise Malformed(f"the metric {metric} is {'NaN' if math.isnan(value) else 'infinite'}")
    return float(value)


def _checked(metric: str, value: Tableaux, learner: type[Learner]) -> list[Any]:
    weights = learner.weight_names()
    wanted = (
        f"the Tableaux of {metric} must be a list of tableaux, each a list of rivals, each with {len(weights)} "
        f"numbers: one for each weight ({', '.join(weights) or 'the learner has none'})"
    )
    given: Any = value.tableaux
    try:
        tableaux = [None if rivals is None else np.array(list(rivals), float) for rivals in given]
    except (TypeError, ValueError, OverflowError):
        raise Malformed(wanted) from None
    for rivals in tableaux:
        if rivals is not None and len(rivals) and rivals.shape != (len(rivals), len(weights)):
            raise Malformed(wanted)
        if rivals is not None and not np.isfinite(rivals).all():
            raise Malformed(f"the Tableaux of {metric} have a violation that is NaN or infinite")
    return [None if rivals is None else rivals.reshape(len(rivals), len(weights)) for rivals in tableaux]
