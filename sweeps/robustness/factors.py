"""The parameters that vary among the settings of one learner."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from learners.data.ragged import Array
from sweeps.wording import spelt

LEAST_LOG_RATIO = 20


@dataclass(frozen=True, eq=False)
class Factor:
    name: str
    levels: list[Any]  # in order
    codes: Array  # (settings,) positions among the levels
    is_front_end: bool = False

    @cached_property
    def is_numeric(self) -> bool:
        return all(type(level) in (int, float) for level in self.levels)

    @cached_property
    def is_logarithmic(self) -> bool:
        """Whether its levels lie more evenly on a log scale."""
        if not self.is_numeric or self.levels[0] <= 0 or self.levels[-1] < LEAST_LOG_RATIO * self.levels[0]:
            return False
        even = np.linspace(0, 1, len(self.levels))
        linear, logarithmic = (np.abs(_unit(values) - even).sum() for values in (self.levels, np.log(self.levels)))
        return bool(logarithmic < linear)

    def distances(self, setting: int) -> Array:
        """(settings,) as shares of the range. Two choices are 1 apart."""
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
        return f"{low} to {high}" + " on a log scale" * self.is_logarithmic


def _unit(values: Any) -> Array:
    return (np.array(values, float) - values[0]) / (values[-1] - values[0])


def factors_of(columns: pa.Table, front_ends: Collection[str]) -> list[Factor]:
    """Front ends of several kinds have different parameters, so they make one factor with a level for each."""
    factors = {name: _factor(name, columns[name]) for name in columns.column_names}
    for name, factor in list(factors.items()):
        if name in factors and not set(front_ends).isdisjoint(factor.levels):
            parts = [factors.pop(other) for other in list(factors) if other.startswith(f"{name}_")]
            if len(factor.levels) > 1:
                factors[name] = _merged(factor, parts)
            else:
                factors |= {part.name: Factor(part.name, part.levels, part.codes, True) for part in parts}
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
    return Factor(kind.name, levels, codes, True)


def joint_codes(factors: list[Factor], count: int) -> Array:
    """(settings,) from 0, and equal where all these factors are."""
    codes = np.zeros(count, np.int64)
    for factor in factors:
        codes = np.unique(codes * len(factor.levels) + factor.codes, return_inverse=True)[1]
    return codes
