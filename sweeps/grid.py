"""One [[learners]] table: the models that it fits, and the weights that it tries on each."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from learners.contract import Learner
from learners.errors import InputError
from learners.ragged import Array
from learners.registry import LEARNERS
from storage.keys import key_of
from sweeps.axes import as_list, axis_values, real_axis
from sweeps.columns import can_precede, choices_of, kind_of
from sweeps.sections import known_keys, located, one_of, validated

OPTIONS = ("name", "timeout")


@dataclass(frozen=True, eq=False)
class Model:
    """A learner with its fit parameters, and the model whose output it reads."""

    learner: Learner
    front_end: "Model | None" = None
    timeout: float | None = None

    @cached_property
    def own_parameters(self) -> dict[str, Any]:
        return self.learner.model_dump(exclude=set(self.learner.weight_names()))

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """As the setting columns show them."""
        if self.front_end is None:
            return self.own_parameters
        name = str(self.learner.front_end)
        prefixed = {f"{name}_{key}": value for key, value in self.front_end.parameters.items()}
        return self.own_parameters | {name: self.front_end.learner.name} | prefixed

    @cached_property
    def key(self) -> int:
        return key_of(self.learner.name, self.learner.version, self.own_parameters)

    @property
    def stages(self) -> list["Model"]:
        return [self.front_end, self] if self.front_end else [self]

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """The learners' own values for the setting columns, weights included."""
        own = {name: field.default for name, field in type(self.learner).model_fields.items()}
        inner = self.front_end.defaults if self.front_end else {}
        return own | {f"{self.learner.front_end}_{name}": value for name, value in inner.items()}


@dataclass(frozen=True, eq=False)
class Grid:
    learner: type[Learner]
    axes: dict[str, list[Any]]
    weight_axes: list[Array]
    front_ends: list["Grid | None"]
    timeout: float | None

    @property
    def model_count(self) -> int:
        front_ends = sum(grid.model_count if grid else 1 for grid in self.front_ends)
        return front_ends * math.prod(map(len, self.axes.values()))

    @property
    def point_count(self) -> int:
        return self.model_count * math.prod(map(len, self.weight_axes))

    def models(self) -> Iterator[Model]:
        front_ends = [model for grid in self.front_ends for model in (grid.models() if grid else [None])]
        for values in product(*self.axes.values()):
            with located(f"learner {self.learner.name}"):
                learner = validated(self.learner, dict(zip(self.axes, values, strict=True)))
            yield from (Model(learner, front_end, self.timeout) for front_end in front_ends)

    def weights(self) -> Array:
        """(points, weights): the full cross."""
        if not self.weight_axes:
            return np.empty((1, 0))
        return np.stack([axis.ravel() for axis in np.meshgrid(*self.weight_axes, indexing="ij")], axis=1)


def read_grid(table: Any) -> Grid:
    names = [value for key, value in table.items() if key.lower() == "name"] if isinstance(table, Mapping) else []
    if not names:
        raise InputError(f'each learner is a table with a name, as in name = "affix", not {table!r}.')
    with located("learner"):
        learner = LEARNERS[one_of(names[0], LEARNERS)]
    with located(f"learner {learner.name}"):
        given = known_keys(table, [*OPTIONS, *learner.model_fields])
        axes, weight_axes = {}, []
        front_ends: list[Grid | None] = [None]
        for name, field in learner.model_fields.items():
            with located(name):
                if name in learner.weight_names():
                    weight_axes.append(real_axis(given.get(name, field.default)))
                elif name == learner.front_end and name in given:
                    front_ends = [_front_end(learner, choice) for choice in as_list(given[name])]
                elif name in given:
                    axes[name] = _parameter_values(learner, name, given[name])
        timeout = given.get("timeout")
        if timeout is not None and (type(timeout) not in (int, float) or not 0 < timeout < 1e8):
            raise InputError(f"timeout: give a positive number of seconds, not {timeout!r}.")
    return Grid(learner, axes, weight_axes, front_ends, timeout)


def _front_end(learner: type[Learner], choice: Any) -> Grid | None:
    if isinstance(choice, str):
        plain = choices_of(learner, str(learner.front_end))
        able = [name for name, other in LEARNERS.items() if can_precede(other, learner)]
        if one_of(choice, [*plain, *able]) in plain:
            return None
        choice = {"name": choice}
    grid = read_grid(choice)
    if not can_precede(grid.learner, learner) or grid.weight_axes or any(grid.front_ends):
        raise InputError(f"{grid.learner.name} cannot feed {learner.name}. See `sweeps list {learner.name}`.")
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
