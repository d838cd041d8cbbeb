"""The parameters that vary among the settings of one learner."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from learners.data.ragged import Array
from storage.corpora.variants import COLUMN_PREFIX, INPUTS
from storage.views.parameters import ParameterColumn
from sweeps.wording import spelt

MAX_RANGE_CHARACTERS = 60
LEAST_LOG_RATIO = 20


@dataclass(frozen=True, eq=False)
class Factor:
    name: str
    levels: list[Any]  # in order
    codes: Array  # (settings,) positions among the levels
    is_front_end: bool = False
    is_input: bool = False

    @cached_property
    def is_numeric(self) -> bool:
        return all(type(level) in (int, float) and math.isfinite(level) for level in self.levels)

    @cached_property
    def is_logarithmic(self) -> bool:
        """Whether its levels lie more evenly on a log scale."""
        if not self.is_numeric or self.levels[0] <= 0 or self.levels[-1] < LEAST_LOG_RATIO * self.levels[0]:
            return False
        even = np.linspace(0, 1, len(self.levels))
        linear, logarithmic = (np.abs(_unit(values) - even).sum() for values in (self.levels, np.log(self.levels)))
        return bool(logarithmic < linear)

    @property
    def limits(self) -> tuple[float, ...]:
        """The values that no grid could go beyond."""
        option = INPUTS.get(self.name.removeprefix(COLUMN_PREFIX)) if self.is_input else None
        return option.limits if option else ()

    def distances(self, setting: int) -> Array:
        """How far each setting is from this one, as a share of the range. Two choices are 1 apart."""
        if not self.is_numeric:
            return (self.codes != self.codes[setting]).astype(float)
        places = _unit(np.log(self.levels) if self.is_logarithmic else self.levels)[self.codes]
        return np.abs(places - places[setting])

    def at(self, setting: int) -> Any:
        return self.levels[self.codes[setting]]

    @property
    def range(self) -> str:
        if not self.is_numeric:
            return " | ".join(map(spelt, self.levels))
        low, high = (spelt(float(f"{self.levels[end]:.4g}")) for end in (0, -1))
        return f"{low} to {high} on a log scale" if self.is_logarithmic else f"{low} to {high}"

    @property
    def summary(self) -> str:
        is_short = len(self.range) < MAX_RANGE_CHARACTERS
        return f"{self.name} {self.range}" if is_short else f"{len(self.levels)} choices of {self.name}"

    def determines(self, other: "Factor") -> bool:
        """Whether each of its levels comes with one level of the other, as where the two vary together."""
        partners = np.empty(len(self.levels), np.int64)
        partners[self.codes] = other.codes
        return bool((partners[self.codes] == other.codes).all())

    def among(self, settings: Array) -> "Factor":
        """The factor over some of the settings."""
        used, codes = np.unique(self.codes[settings], return_inverse=True)
        return replace(self, levels=[self.levels[code] for code in used.tolist()], codes=codes)


def _unit(values: Any) -> Array:
    return (np.array(values, float) - values[0]) / (values[-1] - values[0])


def factors_of(
    columns: Mapping[ParameterColumn, pa.ChunkedArray], front_ends: Collection[str], front_end_of: Mapping[str, str]
) -> list[Factor]:
    """Front ends or transforms of several kinds have different parameters, so they make one factor with a level each.

    `front_ends` has their names, and `front_end_of` the column that names the front end or transform of a parameter.
    """
    factors = {
        each.name: replace(_factor(each.name, values), is_input=each.is_input) for each, values in columns.items()
    }
    for name, factor in list(factors.items()):
        is_front_end = not factor.is_input and not set(front_ends).isdisjoint(factor.levels)
        if name not in front_end_of and (is_front_end or factor.is_input):
            parts = [factors.pop(other) for other in list(factors) if front_end_of.get(other) == name]
            if len(factor.levels) == 1:
                factors |= {part.name: replace(part, is_front_end=is_front_end) for part in parts}
            elif is_front_end or parts:
                factors[name] = _merged(replace(factor, is_front_end=is_front_end), parts)
    return [factor for factor in factors.values() if len(factor.levels) > 1]


def _factor(name: str, column: pa.ChunkedArray) -> Factor:
    levels = pc.unique(column).sort()
    return Factor(name, levels.to_pylist(), pc.index_in(column, levels).to_numpy().astype(np.int64))


def _merged(kind: Factor, parts: list[Factor]) -> Factor:
    _, examples, codes = np.unique(joint_codes([kind, *parts], len(kind.codes)), return_index=True, return_inverse=True)
    levels = []
    for example in examples:
        siblings = examples[kind.codes[examples] == kind.codes[example]]
        shown = [part for part in parts if len(set(part.codes[siblings])) > 1]
        details = (f"{part.name.removeprefix(kind.name + '_')}={spelt(part.at(example))}" for part in shown)
        levels.append(" ".join([kind.at(example), *details]))
    return replace(kind, levels=levels, codes=codes)


def joint_codes(factors: list[Factor], count: int) -> Array:
    """A number from 0 for each setting, which is equal where all these factors are."""
    codes = np.zeros(count, np.int64)
    for factor in factors:
        codes = np.unique(codes * len(factor.levels) + factor.codes, return_inverse=True)[1]
    return codes
