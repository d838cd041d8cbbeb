"""A learner's metrics as rows. Whatever cannot be a measurement fails here, and is never stored as one."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from learners.contract import Learner, Metrics, Tableaux
from learners.data.ragged import Array, offsets_of
from storage.store.schemas import MEASUREMENTS, WHOLE_SAMPLE

Measurement = tuple[int, int, str, float | None, Any]
"""In the order of the stored columns. Each tableau is a contiguous array of floats, in the shape (rivals, weights)."""

_NULL = -1  # in place of the length of a list


class Malformed(ValueError):
    """A learner returned something that the contract does not allow. No line of its code raised."""


class MeasurementColumns:
    """Gathers rows in flat lists. The garbage collector would go through nested ones again and again."""

    def __init__(self) -> None:
        self._plain: list[list[Any]] = [[] for _ in MEASUREMENTS.names[:-1]]
        self._tableau_counts: list[int] = []
        self._tableaux: list[Array | None] = []

    def add(self, rows: list[Measurement]) -> None:
        if not rows:
            return
        *plain, cells = zip(*rows, strict=True)
        for column, values in zip(self._plain, plain, strict=True):
            column += values
        self._tableau_counts += [len(cell) if cell else _NULL for cell in cells]
        self._tableaux += [tableau for cell in cells if cell for tableau in cell]

    def table(self) -> pa.Table:
        matrices: list[Any] = [tableau for tableau in self._tableaux if tableau is not None]
        weight_counts = np.repeat([matrix.shape[1] for matrix in matrices], np.fromiter(map(len, matrices), int))
        rivals = _lists(weight_counts, pa.array(np.frombuffer(b"".join(matrices))))
        tableaux = _lists([_NULL if tableau is None else len(tableau) for tableau in self._tableaux], rivals)
        arrays = [pa.array(column, field.type) for column, field in zip(self._plain, MEASUREMENTS, strict=False)]
        return pa.Table.from_arrays([*arrays, _lists(self._tableau_counts, tableaux)], schema=MEASUREMENTS)


def _lists(lengths: list[int] | Array, values: pa.Array) -> pa.Array:
    lengths = np.asarray(lengths, np.int64)
    return pa.ListArray.from_arrays(offsets_of(np.maximum(lengths, 0)), values, mask=pa.array(lengths == _NULL))


def measurement_rows(
    learner: type[Learner], trial: int, item: int, metrics: Metrics, is_users: bool
) -> list[Measurement]:
    declared = learner.sample_metrics if item == WHOLE_SAMPLE else learner.item_metrics
    if not isinstance(metrics, Mapping) or not (metrics.keys() == declared.keys() or _has_optional(learner, metrics)):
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


def _has_optional(learner: type[Learner], metrics: Metrics) -> bool:
    return metrics.keys() == {*learner.sample_metrics, *learner._optional_metrics}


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
