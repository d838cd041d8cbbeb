"""One [[learners]] table: the models that it fits, and the weights that it tries on each."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from learners.contract import Learner
from learners.data.ragged import Array
from learners.errors import InputError
from storage.store.schemas import OFF_DESIGN
from sweeps.models.columns import can_precede, choices_of, kind_of
from sweeps.models.model import Model
from sweeps.models.plugins import SourceFile, find_learner, learners_in
from sweeps.models.vetting import SPEC_KEYS
from sweeps.spec.axes import Range, as_list, axis_values, real_axis
from sweeps.spec.designs import Design
from sweeps.validation import known_keys, located, one_of, validated

FileReader = Callable[[str], SourceFile]


class Points(NamedTuple):
    """The settings of one model."""

    model: Model
    weights: Array  # (points, weights)
    design_rows: Array  # (points,) each one's row in a Sobol design, or OFF_DESIGN


@dataclass(frozen=True, eq=False)
class Grid:
    """The cross of the axes, the front ends and the rows of the design."""

    learner: type[Learner]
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
    def _crossed_models(self) -> int:
        front_ends = sum(grid.model_count if grid else 1 for grid in self.front_ends)
        return front_ends * math.prod(map(len, self.axes.values()))

    @property
    def model_count(self) -> int:
        """At most."""
        return self._crossed_models * (self._row_count if self.ranges.keys() - self.learner.weight_names() else 1)

    @property
    def point_count(self) -> int:
        return self._crossed_models * self._row_count * math.prod(map(len, self.weight_axes.values()))

    def points(self) -> Iterator[Points]:
        front_ends = [each for grid in self.front_ends for each in (grid.models() if grid else [None])]
        for sampled, weights, rows in self._design_parts():
            for values in product(*self.axes.values()):
                with located(f"learner {self.learner.name}"):
                    learner = validated(self.learner, dict(zip(self.axes, values, strict=True)) | sampled)
                yield from (Points(Model(learner, each, self.timeout), weights, rows) for each in front_ends)

    def models(self) -> list[Model]:
        return [points.model for points in self.points()]

    def _design_parts(self) -> Iterator[tuple[dict[str, float], Array, Array]]:
        """The design's rows, grouped by their fit parameters, each crossed with the listed weights."""
        names = self.learner.weight_names()
        matrix = self.design.matrix(list(self.ranges.values())) if self.design else np.empty((1, 0))
        sampled = dict(zip(self.ranges, matrix.T, strict=True))
        fitted = [name for name in sampled if name not in names]
        groups: dict[tuple[float, ...], Any] = defaultdict(list) if fitted else {(): range(len(matrix))}
        for row, values in enumerate(zip(*(sampled[name].tolist() for name in fitted), strict=True)):
            groups[values].append(row)
        for values, group in groups.items():
            *listed, rows = (each.ravel() for each in np.meshgrid(*self.weight_axes.values(), group, indexing="ij"))
            columns = dict(zip(self.weight_axes, listed, strict=True)) | {name: sampled[name][rows] for name in sampled}
            weights = np.stack([columns[name] for name in names], axis=1) if names else np.empty((len(rows), 0))
            yield (
                dict(zip(fitted, values, strict=True)),
                weights,
                rows if self.design else np.full(len(rows), OFF_DESIGN),
            )


def read_grid(table: Any, read_file: FileReader) -> Grid:
    learner = _learner_of(table, read_file)
    with located(f"learner {learner.name}"):
        given = known_keys(table, [*SPEC_KEYS, *learner.model_fields])
        with located("design"):
            design = validated(Design, given["design"]) if "design" in given else None
        axes, weight_axes, ranges = {}, {}, {}
        front_ends: list[Grid | None] = [None]
        for name, field in learner.model_fields.items():
            with located(name):
                if design and isinstance(given.get(name), Mapping) and kind_of(learner, name) in ("weight", "float"):
                    ranges[name] = validated(Range, given[name])
                    if ranges[name].start == ranges[name].stop:
                        raise InputError("the range has no width. Give one value instead.")
                elif name in learner.weight_names():
                    weight_axes[name] = real_axis(given.get(name, field.default))
                elif name == learner.front_end and name in given:
                    front_ends = [_front_end(learner, choice, read_file) for choice in as_list(given[name])]
                elif name in given:
                    axes[name] = _parameter_values(learner, name, given[name])
        if design and not ranges:
            raise InputError("design: it has nothing to sample. Give a real parameter as { from = 0, to = 1 }.")
        timeout = given.get("timeout")
        if timeout is not None and (type(timeout) not in (int, float) or not 0 < timeout < 1e8):
            raise InputError(f"timeout: give a positive number of seconds, not {timeout!r}.")
    return Grid(learner, axes, weight_axes, front_ends, timeout, design, ranges)


def _learner_of(table: Any, read_file: FileReader) -> type[Learner]:
    keys = {str(key).lower(): value for key, value in table.items()} if isinstance(table, Mapping) else {}
    if "name" not in keys and "file" not in keys:
        raise InputError(f'each learner is a table with a name, as in name = "affix", not {table!r}.')
    with located("learner"):
        if "file" not in keys:
            return find_learner(keys["name"])
        own = {learner.name: learner for learner in learners_in(read_file(str(keys["file"])))}
        if "name" not in keys and len(own) > 1:
            raise InputError(f"{keys['file']} has several learners. Add a name, one of: {', '.join(own)}.")
        return own[one_of(keys.get("name", next(iter(own))), own)]


def _front_end(learner: type[Learner], choice: Any, read_file: FileReader) -> Grid | None:
    if isinstance(choice, str):
        if choice.lower() in choices_of(learner, str(learner.front_end)):
            return None
        choice = {"name": choice}
    grid = read_grid(choice, read_file)
    if not can_precede(grid.learner, learner) or grid.learner.weight_names() or any(grid.front_ends):
        raise InputError(f"{grid.learner.name} cannot feed {learner.name}. See `sweeps list {learner.name}`.")
    if grid.design:
        raise InputError("a front end takes no design. Give its ranges steps.")
    return grid


def _parameter_values(learner: type[Learner], name: str, given: Any) -> list[Any]:
    kind, choices = kind_of(learner, name), choices_of(learner, name)
    if kind == "float":
        return real_axis(given).tolist()
    values = axis_values(given, whole_numbers=kind == "int")
    if kind == "str" and choices:
        values = [one_of(value, choices) for value in values]
    for value in values:
        if not isinstance(value, str | int | float) or isinstance(value, bool) != (kind == "bool"):
            raise InputError(f"give {'true or false' if kind == 'bool' else f'a value of type {kind}'}, not {value!r}.")
    return list(dict.fromkeys(values))
