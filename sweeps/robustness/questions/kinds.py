"""Which kinds of one learner does a landscape hold? Two grammars differ as two learners do, so each is shown."""

from typing import NamedTuple

import numpy as np

from sweeps.robustness.factors import Factor, joint_codes
from sweeps.robustness.landscape import Landscape
from sweeps.wording import spelt


class Kind(NamedTuple):
    setting: int  # its nearest to the reference
    name: str  # empty where the learner has one kind


def kind_factors(landscape: Landscape) -> list[Factor]:
    """Those that are choices rather than amounts. A weight is always an amount."""
    return [
        factor
        for factor in landscape.factors
        if factor.name not in landscape.weight_names and (not factor.is_numeric or len(factor.levels) == 2)
    ]


def speaks_for_itself(factor: Factor) -> bool:
    """Whether a level needs no parameter's name before it."""
    return all(isinstance(level, str) for level in factor.levels)


def kinds_of(landscape: Landscape, most: int, of_any_input: bool = True) -> tuple[list[Kind], int]:
    """Those nearest the reference, which comes first, and the number of the others."""
    factors, settings = kind_factors(landscape), landscape.once(_nearest_of_each)
    if not of_any_input:
        factors = [factor for factor in factors if not factor.is_input]
        nearest = {tuple(each.codes[setting] for each in factors): setting for setting in reversed(settings)}
        settings = [setting for setting in settings if setting in nearest.values()]

    def name(setting: int) -> str:
        moved = [each for each in landscape.factors if each.codes[setting] != each.codes[landscape.reference]]
        return ", ".join(
            each.at(setting) if speaks_for_itself(each) else f"{each.name} = {spelt(each.at(setting))}"
            for each in dict.fromkeys([*factors, *moved])
        )

    return [Kind(setting, name(setting)) for setting in settings[:most]], len(settings[most:])


def _nearest_of_each(landscape: Landscape) -> list[int]:
    if not (factors := kind_factors(landscape)):
        return [landscape.reference]
    codes = joint_codes(factors, landscape.count)
    nearest_first = np.lexsort((codes, landscape.distances))
    return nearest_first[np.sort(np.unique(codes[nearest_first], return_index=True)[1])].tolist()
