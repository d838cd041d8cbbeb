"""How probable some findings on infants are, given learning curves and no knowledge of each age's input.

The axis of log size runs from 0 to 1. The K ages take increasing places on it, uniformly over all such choices. It is
cut wherever a curve crosses the threshold, so that each finding has one probability on each piece.
"""

from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array
from learners.kernels.compiler import kernel


class Axis(NamedTuple):
    places: Array  # (sizes,) of the sampled sizes. A lone size counts as the whole axis
    threshold: float
    above: float  # what a curve must exceed, which allows for rounding error
    grain: float  # crossings within this share of a step are tied


class Tests(NamedTuple):
    """Each finding has a factor for where its item is below the threshold, and one for where it is above."""

    ages: Array  # (findings,) positions among the ages
    items: Array  # (findings,) rows of the curves
    detected: Array  # (findings,) bool
    factors: Array  # (variants, findings, 2)


class Crossings(NamedTuple):
    places: Array  # in order, followed by the end of the axis
    items: Array  # that cross there
    is_above: Array  # (items,) at the start of the axis


class _Work(NamedTuple):
    placed: Array  # (variants, ages + 1): k! times the weight of having placed the first k ages
    factors: Array  # (ages,) on the current piece
    agreed: Array  # (ages,) findings that the current piece agrees with
    best: Array  # (ages + 1,) the most that any places of the first k ages agree with


def weigh(curves: Array, axis: Axis, tests: Tests) -> tuple[Array, Array]:
    """Takes curves (items, sizes, settings) without gaps.

    Returns the mean product of the factors (variants, settings), and the most findings that can agree (settings,).
    """
    variants, ages, count = len(tests.factors), int(tests.ages.max()) + 1, curves.shape[2]
    likelihoods, matched = np.empty((variants, count)), np.empty(count, np.int64)
    work = _Work(np.empty((variants, ages + 1)), np.empty(ages), np.empty(ages, np.int64), np.empty(ages + 1, np.int64))
    _weigh(np.ascontiguousarray(curves), axis, tests, _room_for(curves), work, likelihoods, matched)
    return likelihoods, matched


def crossings_of(curves: Array, axis: Axis) -> Crossings:
    """Takes the curves (items, sizes) of one setting."""
    room = _room_for(curves)
    count = _cut(np.ascontiguousarray(curves[:, :, None]), 0, axis, room)
    return Crossings(room.places[: count + 1], room.items[:count], room.is_above)


def _room_for(curves: Array) -> Crossings:
    most = curves.shape[0] * curves.shape[1]
    return Crossings(np.empty(most + 1), np.empty(most, np.int64), np.empty(len(curves), bool))


@kernel
def _cut(curves: Array, setting: int, axis: Axis, crossings: Crossings) -> int:
    """Returns the number of crossings."""
    count = 0
    for item in range(curves.shape[0]):
        crossings.is_above[item] = curves[item, 0, setting] > axis.above
        for step in range(curves.shape[1] - 1):
            low, high = curves[item, step, setting], curves[item, step + 1, setting]
            if (low > axis.above) != (high > axis.above):
                share = min(max((axis.threshold - low) / (high - low), 0.0), 1.0)
                share = np.rint(share / axis.grain) / np.rint(1 / axis.grain)
                place, slot = (1 - share) * axis.places[step] + share * axis.places[step + 1], count
                while slot and crossings.places[slot - 1] > place:
                    crossings.places[slot], crossings.items[slot] = (
                        crossings.places[slot - 1],
                        crossings.items[slot - 1],
                    )
                    slot -= 1
                crossings.places[slot], crossings.items[slot] = place, item
                count += 1
    crossings.places[count] = 1
    return count


@kernel
def _weigh(
    curves: Array, axis: Axis, tests: Tests, crossings: Crossings, work: _Work, likelihoods: Array, matched: Array
) -> None:
    placed, factors, agreed, best = work
    is_above, ages = crossings.is_above, len(factors)
    for setting in range(curves.shape[2]):
        count = _cut(curves, setting, axis, crossings)
        for age in range(ages + 1):
            best[age] = 0
            for variant in range(len(placed)):
                placed[variant, age] = age == 0
        for piece in range(count + 1):
            width = crossings.places[piece] - (crossings.places[piece - 1] if piece else 0.0)
            if width > 0:
                for age in range(ages):
                    agreed[age] = 0
                for finding in range(len(tests.ages)):
                    agreed[tests.ages[finding]] += is_above[tests.items[finding]] == tests.detected[finding]
                for age in range(ages):
                    best[age + 1] = max(best[age + 1], best[age] + agreed[age])

                for variant in range(len(placed)):
                    for age in range(ages):
                        factors[age] = width
                    for finding in range(len(tests.ages)):
                        side = int(is_above[tests.items[finding]])
                        factors[tests.ages[finding]] *= tests.factors[variant, finding, side]
                    for age in range(ages, 0, -1):
                        term = 1.0  # a binomial coefficient times the factors of the ages that go on this piece
                        for earlier in range(age - 1, -1, -1):
                            term *= factors[earlier] * ((earlier + 1) / (age - earlier))
                            placed[variant, age] += placed[variant, earlier] * term
            if piece < count:
                is_above[crossings.items[piece]] ^= True
        for variant in range(len(placed)):
            likelihoods[variant, setting] = placed[variant, ages]
        matched[setting] = best[ages]
