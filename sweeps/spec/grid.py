"""One [[learners]] table: the models that it fits, and the weights that it tries on each."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from learners.contract import Learner
from learners.data.ragged import Array
from learners.errors import InputError
from storage.store.schemas import OFF_DESIGN, REFERENCE_ONLY
from sweeps.models.columns import default_of, parameters_of
from sweeps.models.model import Model, Stage, asking
from sweeps.models.own.code import UserCode
from sweeps.spec.axes import MAX_MAGNITUDE, Range, rounded
from sweeps.spec.designs import Design
from sweeps.validation import located, validated


class ModelWeights(NamedTuple):
    """One model, with each set of weights that is tried on it."""

    model: Model
    weights: Array  # (points, weights)
    design_rows: Array  # (points,) each one's row in a Sobol design, or OFF_DESIGN or REFERENCE_ONLY


@dataclass(frozen=True, eq=False)
class Grid:
    """The cross of the axes, the front ends and the rows of the design."""

    learner: type[Learner]
    code: UserCode | None
    axes: dict[str, list[Any]]
    weight_axes: dict[str, Array]
    front_ends: list["Grid | None"]
    timeout: float | None
    design: Design | None
    ranges: dict[str, Range]  # that the design samples

    @property
    def _row_count(self) -> int:
        return self.design.row_count(len(self.ranges)) if self.design else 1

    @property
    def _crossed_model_count(self) -> int:
        front_ends = sum(grid.max_model_count if grid else 1 for grid in self.front_ends)
        return front_ends * math.prod(map(len, self.axes.values()))

    @property
    def max_model_count(self) -> int:
        samples_fits = bool(self.ranges.keys() - self.learner.weight_names())
        return self._crossed_model_count * (self._row_count if samples_fits else 1)

    @property
    def point_count(self) -> int:
        return self._crossed_model_count * self._row_count * math.prod(map(len, self.weight_axes.values()))

    def model_weights(self, reference: Mapping[str, Any] = {}) -> Iterator[ModelWeights]:
        """A design hits no given value, so it gains the point that `reference` states."""
        front_ends = [
            each.stages for grid in self.front_ends for each in (grid.models() if grid else [Model(stages=())])
        ]
        for sampled, weights, rows in self._design_parts(reference):
            for values in product(*self.axes.values()):
                stage = self._stage(dict(zip(self.axes, values, strict=True)) | sampled)
                yield from (ModelWeights(Model((*stages, stage)), weights, rows) for stages in front_ends)

    def models(self) -> list[Model]:
        return [each.model for each in self.model_weights()]

    def _stage(self, values: dict[str, Any]) -> Stage:
        with located(f"learner {self.learner.name}"), asking(self.code):
            return Stage(self.learner, validated(self.learner, values), self.code, self.timeout)

    def _design_matrix(self, reference: Mapping[str, Any]) -> tuple[Array, Array]:
        """The values (rows, ranges) and the number of each row."""
        if not self.design:
            return np.empty((1, 0)), np.array([OFF_DESIGN])
        matrix = self.design.matrix(list(self.ranges.values()))
        rows = np.arange(len(matrix))
        columns = parameters_of((self.learner,))[0]
        stated = {
            name: value
            for name in self.ranges
            for key, value in reference.items()
            if key.lower() == columns[name].name.lower()
        }
        if not stated:
            return matrix, rows
        point = rounded(np.array([self._reference_value(name, stated) for name in self.ranges], float))
        return np.vstack([matrix, point]), np.append(rows, REFERENCE_ONLY)

    def _reference_value(self, name: str, stated: Mapping[str, Any]) -> float:
        """The stated value, or else the one in the range that is nearest the learner's default."""
        if name in stated:
            if type(value := stated[name]) not in (int, float) or not abs(value) <= MAX_MAGNITUDE:
                raise InputError(f"[expect]: reference: {name}: give a number, not {value!r}.")
            return value
        ends, default = self.ranges[name], default_of(self.learner, name)
        if default is None:
            return ends.at(np.array([0.5]))[0]
        low, high = sorted([ends.start, ends.stop])
        return min(max(default, low), high)

    def _design_parts(self, reference: Mapping[str, Any]) -> Iterator[tuple[dict[str, float], Array, Array]]:
        """The design's rows, grouped by their fit parameters, each crossed with the listed weights."""
        weight_names = self.learner.weight_names()
        matrix, design_rows = self._design_matrix(reference)
        sampled = dict(zip(self.ranges, matrix.T, strict=True))
        fitted = [name for name in sampled if name not in weight_names]
        groups: dict[tuple[float, ...], Any] = defaultdict(list) if fitted else {(): range(len(matrix))}
        for row, values in enumerate(zip(*(sampled[name].tolist() for name in fitted), strict=True)):
            groups[values].append(row)
        for values, group in groups.items():
            *listed, rows = (each.ravel() for each in np.meshgrid(*self.weight_axes.values(), group, indexing="ij"))
            columns = dict(zip(self.weight_axes, listed, strict=True)) | {name: sampled[name][rows] for name in sampled}
            weights = np.empty((len(rows), len(weight_names)))
            for position, name in enumerate(weight_names):
                weights[:, position] = columns[name]
            yield dict(zip(fitted, values, strict=True)), weights, design_rows[rows]
