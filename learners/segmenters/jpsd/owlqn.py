"""OWL-QN (Andrew & Gao 2007): L-BFGS for an objective with an L1 penalty of 1, here with sign constraints.

The two-loop recursion runs on the inner products of the stored pairs, and the direction is built only for
the weights that can move, which are few. Sums keep a fixed order, so a fit is the same on every processor.
"""

import math
from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array
from learners.kernels.compiler import inlined, kernel

MEMORY = 10
ARMIJO = 1e-4
LEAST_CURVATURE = 1e-10
TOLERANCE = 1e-5  # of the objective, for each iteration
TOLERANCE_SPAN = 10
MAX_ITERATIONS = 1_000
MAX_HALVINGS = 60

Smooth = Callable[[Array, Array], float]
"""Returns its value at the first array and writes its gradient into the second."""


class _Pair(NamedTuple):
    moved: Array  # the weights that the step changed
    step: Array  # by how much
    change: Array  # of the whole gradient
    curvature: float  # step · change
    overlaps: dict[int, float]  # change · D · change of this and each earlier pair, by iteration


def minimise(smooth: Smooth, signs: Array, damping: Array) -> tuple[Array, list[float]]:
    """Starts from zero, and returns the weights and the objective at each iteration.

    `signs` is 1 or −1 where a weight must keep that sign, and otherwise 0. `damping` is the diagonal D.
    """
    x, gradient, next_gradient, direction = np.zeros((4, len(signs)))
    places = np.zeros(len(signs), np.uint32)
    history = [smooth(x, gradient)]
    pairs: dict[int, _Pair] = {}
    for iteration in range(MAX_ITERATIONS):
        free_count = _pseudo_gradient(x, gradient, signs, places, direction)
        free = places[:free_count].copy()
        descent = direction[free]
        _apply_inverse_hessian(direction, free, pairs, damping)
        heading = np.where(direction[free] * descent > 0, direction[free], 0)
        if not heading.any():
            break

        start = x[free]
        rate = 1 if pairs else 1 / math.sqrt(math.fsum(heading * heading))
        orthant = np.sign(np.where(start == 0, descent, start))
        for _ in range(MAX_HALVINGS):
            tried = start + rate * heading
            x[free] = np.where(tried * orthant > 0, tried, 0)
            step = x[free] - start
            value = smooth(x, next_gradient) + _absolute_sum(x)
            if -math.inf < value <= history[-1] - ARMIJO * math.fsum(descent * step):
                break
            rate /= 2
        else:
            x[free] = start
            break

        change = next_gradient - gradient
        gradient, next_gradient = next_gradient, gradient
        curvature = _sparse_dot(free, step, change)
        if curvature > LEAST_CURVATURE:
            _remember(pairs, iteration, _Pair(free, step, change, curvature, {}), damping)
        history.append(value)
        if _has_settled(history):
            break
    return x, history


def _remember(pairs: dict[int, _Pair], iteration: int, newest: _Pair, damping: Array) -> None:
    pairs[iteration] = newest
    if len(pairs) > MEMORY:
        del pairs[min(pairs)]
    damped_change = damping * newest.change
    for other_iteration, other in pairs.items():
        newest.overlaps[other_iteration] = _dot(damped_change, other.change)


def _has_settled(history: list[float]) -> bool:
    if len(history) <= TOLERANCE_SPAN:
        return False
    gain = history[-1 - TOLERANCE_SPAN] - history[-1]
    return gain < TOLERANCE * TOLERANCE_SPAN * history[-1]


def _apply_inverse_hessian(vector: Array, free: Array, pairs: dict[int, _Pair], damping: Array) -> None:
    """Multiplies the vector in place. It must be 0 but at the free weights, and the result is right only there."""
    given = vector[free]
    if not pairs:
        vector[free] = damping[free] * given
        return
    newest = max(pairs)
    scale = pairs[newest].curvature / pairs[newest].overlaps[newest]
    crossed = {}  # an earlier step · a later change
    for i, j in combinations(pairs, 2):
        crossed[i, j] = _sparse_dot(pairs[i].moved, pairs[i].step, pairs[j].change)

    alphas: dict[int, float] = {}
    for i, pair in reversed(pairs.items()):
        from_later = sum(alpha * crossed[i, j] for j, alpha in alphas.items())
        alphas[i] = (_sparse_dot(pair.moved, pair.step, vector) - from_later) / pair.curvature

    damped = damping[free] * given
    reduced = given
    shares: dict[int, float] = {}
    for i, pair in pairs.items():
        removed = sum(alpha * pairs[max(i, j)].overlaps[min(i, j)] for j, alpha in alphas.items())
        added = sum(share * crossed[j, i] for j, share in shares.items())
        beta = (scale * (_sparse_dot(free, damped, pair.change) - removed) + added) / pair.curvature
        shares[i] = alphas[i] - beta
        reduced = reduced - alphas[i] * pair.change[free]
    vector[free] = scale * damping[free] * reduced
    for i, pair in pairs.items():
        vector[pair.moved] += shares[i] * pair.step


@kernel
def _pseudo_gradient(x: Array, gradient: Array, signs: Array, places: Array, descent: Array) -> int:
    """Writes the negative pseudo-gradient, lists the places where it is not 0, and returns how many there are."""
    count = 0
    for place in range(len(x)):
        descent[place] = _steepest_descent(x[place], gradient[place], signs[place])
        if descent[place]:
            places[count] = place
            count += 1
    return count


@inlined
def _steepest_descent(x: float, slope: float, sign: int) -> float:
    if x > 0 or (x == 0 and slope < -1 and sign >= 0):
        return -slope - 1
    if x < 0 or (slope > 1 and sign <= 0):
        return -slope + 1
    return 0.0


@kernel
def _absolute_sum(x: Array) -> float:
    total = 0.0
    for value in x:
        if value:
            total += abs(value)
    return total


@kernel
def _sparse_dot(places: Array, values: Array, other: Array) -> float:
    total = 0.0
    for index in range(len(places)):
        total += values[index] * other[places[index]]
    return total


@kernel
def _dot(one: Array, other: Array) -> float:
    """Keeps four sums, so that no addition waits for the one before."""
    a = b = c = d = 0.0
    for block in range(len(one) // 4):
        at = 4 * block
        a += one[at] * other[at]
        b += one[at + 1] * other[at + 1]
        c += one[at + 2] * other[at + 2]
        d += one[at + 3] * other[at + 3]
    for at in range(len(one) // 4 * 4, len(one)):
        a += one[at] * other[at]
    return a + b + c + d
