"""One [[learners]] table: the models that it fits, and the weights that it tries on each."""

import math
from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from learners.contract import Learner
from learners.data.ragged import Array
from learners.errors import InputError
from storage.keys import key_of
from storage.store.schemas import CUT_DESIGN, OFF_DESIGN, REFERENCE_ONLY
from sweeps.models.columns import default_of, parameters_of
from sweeps.models.model import Model, Stage, asking
from sweeps.models.own.code import UserCode
from sweeps.spec.axes import MAX_MAGNITUDE, Range, rounded
from sweeps.spec.designs import Design
from sweeps.validation import located, validated

Columns = dict[str, list[Any]]
"""Lists of values that vary side by side. That of a front end has grids."""


class ModelWeights(NamedTuple):
    """One model, with each set of weights that is tried on it."""

    model: Model
    weights: Array  # (points, weights)
    design_rows: Array  # (points,) each one's row in a Sobol design, or one of the marks that stand for none

    @property
    def key(self) -> int:
        """It is the same where several tables of [[learners]] have the model, whatever their weights."""
        return key_of(self.model.learner.name, self.model.values)


@dataclass(frozen=True, eq=False)
class Grid:
    """The cross of the axes, the front ends, what varies together and the rows of the design."""

    learner: type[Learner]
    code: UserCode | None
    axes: dict[str, list[Any]]
    weight_axes: dict[str, Array]
    front_ends: list["Grid | None"]
    timeout: float | None
    design: Design | None
    ranges: dict[str, Range]  # that the design samples
    together: list[Columns]
    where: str | None
    label: str | None

    @property
    def _row_count(self) -> int:
        return self.design.row_count(len(self.ranges)) if self.design else 1

    @property
    def _crossed_model_count(self) -> int:
        return _model_count(self.front_ends) * math.prod(map(len, self.axes.values()))

    def _length_of(self, columns: Columns) -> int:
        front_ends = columns.get(self.learner.front_end or "")
        return _model_count(front_ends) if front_ends else len(next(iter(columns.values())))

    @property
    def max_model_count(self) -> int:
        weights = self.learner.weight_names()
        tied = math.prod(self._length_of(columns) for columns in self.together if columns.keys() - weights)
        return self._crossed_model_count * tied * (self._row_count if self.ranges.keys() - weights else 1)

    @property
    def point_count(self) -> int:
        """Before `where` has cut any."""
        lengths = [*map(len, self.weight_axes.values()), *map(self._length_of, self.together)]
        return self._crossed_model_count * self._row_count * math.prod(lengths)

    def model_weights(self, reference: Mapping[str, Any] = {}) -> list[ModelWeights]:
        """A design hits no given value, so it gains the point that `reference` states."""
        if self.where is None:
            return list(self._crossed(reference, self._stage))
        # A point that is cut may have values that the learner would refuse.
        everyone = list(
            self._crossed(reference, lambda values: Stage(self.learner, self.learner.model_construct(**values)))
        )
        with located(f"learner {self.learner.name}: where"):
            from sweeps.spec.conditions import meeting  # DuckDB is slow to import

            are_met = meeting(self.where, [each.model for each in everyone], [each.weights for each in everyone])
        is_cut = not all(is_met[each.design_rows >= 0].all() for each, is_met in zip(everyone, are_met, strict=True))
        kept = []
        for (model, weights, rows), is_met in zip(everyone, are_met, strict=True):
            if (is_met := is_met | (rows == REFERENCE_ONLY)).any():
                stages = (*model.stages[:-1], self._stage(model.stages[-1].arguments))
                rows = np.where((rows >= 0) & is_cut, CUT_DESIGN, rows)
                kept.append(ModelWeights(Model(stages), weights[is_met], rows[is_met]))
        return kept

    def _crossed(self, reference: Mapping[str, Any], stage_of: Callable[[dict], Stage]) -> Iterator[ModelWeights]:
        stages_of = cache(lambda grid: [model.stages for model in grid.models()] if grid else [()])
        front_end = self.learner.front_end or ""
        for tied, weights, rows in self._parts(reference):
            grids = [tied.pop(front_end)] if front_end in tied else self.front_ends
            front_ends = [stages for grid in grids for stages in stages_of(grid)]
            for values in product(*self.axes.values()):
                stage = stage_of(dict(zip(self.axes, values, strict=True)) | tied)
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

    def _parts(self, reference: Mapping[str, Any]) -> Iterator[tuple[dict[str, Any], Array, Array]]:
        """The rows of the design and of what varies together, by their fit parameters, crossed with listed weights."""
        weight_names = self.learner.weight_names()
        matrix, design_rows = self._design_matrix(reference)
        blocks: list[Columns] = [*self.together, dict(zip(self.ranges, matrix.T.tolist(), strict=True))]
        tied_weights = [{name: np.array(block[name]) for name in block if name in weight_names} for block in blocks]
        for groups in product(*(_by_fit_values(block, weight_names) for block in blocks)):
            axes: list[Any] = [*self.weight_axes.values(), *(rows for _, rows in groups)]
            crossed: list[Array] = [each.ravel() for each in np.meshgrid(*axes, indexing="ij")]
            columns = dict(zip(self.weight_axes, crossed, strict=False))
            for block, rows in zip(tied_weights, crossed[len(self.weight_axes) :], strict=True):
                columns |= {name: values[rows] for name, values in block.items()}
            weights = np.empty((len(crossed[-1]), len(weight_names)))
            for position, name in enumerate(weight_names):
                weights[:, position] = columns[name]
            yield dict(ChainMap(*(values for values, _ in groups))), weights, design_rows[crossed[-1]]


def _model_count(front_ends: list[Grid | None]) -> int:
    return sum(grid.max_model_count if grid else 1 for grid in front_ends)


def _by_fit_values(columns: Columns, weight_names: list[str]) -> list[tuple[dict[str, Any], Sequence[int]]]:
    """The rows that have each set of values of the parameters that are no weights."""
    fitted = [name for name in columns if name not in weight_names]
    if not fitted:
        return [({}, range(max(map(len, columns.values()), default=1)))]
    groups = defaultdict(list)
    for row, values in enumerate(zip(*(columns[name] for name in fitted), strict=True)):
        groups[values].append(row)
    return [(dict(zip(fitted, values, strict=True)), rows) for values, rows in groups.items()]
