"""Gaussian categories with their means and covariances integrated out (Feldman et al. 2013, appendix A).

Sounds are shifted and scaled so that the normal-inverse-Wishart prior has m₀ = 0 and S₀ = I. A set of n sounds
is then summed up by its moments (n, Σx, Σxxᵀ), which simply add. With ν = ν₀ + n and S = I + Σxxᵀ − ΣxΣxᵀ/ν,

    log p(set) = K(n) − (ν/2)·log|S|,   K(n) = log[Γ_d(ν/2)/Γ_d(ν₀/2) · π^(−nd/2) · (ν₀/ν)^(d/2)]

and the paper's (A3) and (B3) are differences of that. For one more sound, at δ from the category's mean,

    log p(x | set) = K(n+1) − K(n) − ½·log|S| − ((ν+1)/2)·log(1 + ν/(ν+1) · δᵀS⁻¹δ)
"""

import math
from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array
from learners.kernels import elementary
from learners.kernels.compiler import inlined, subroutine

NEW = 0  # this category stays empty, and stands for all that are not yet used
LANES = 8  # categories are evaluated in multiples of this, so that no loop has a scalar remainder
OFFSET, SLOPE, MEAN = range(3)  # rows of `predictive`; the precision's triangle follows the mean


class Gaussians(NamedTuple):
    axes: tuple[int, ...]  # its length is the number of dimensions, which the compiler then knows
    nu_0: float
    normalisers: Array  # (V + 2,) K(n)
    moments: Array  # (categories, moments): n, Σx, and the lower triangle of Σxxᵀ
    predictive: Array  # (terms, categories)
    used: Array  # (1,) no category from this one on holds a sound
    matrices: Array  # (3, d, d) room to work in


def empty_gaussians(sounds: int, dimensions: int, nu_0: float) -> Gaussians:
    """Makes room for a category for each sound. Memory that is never written costs nothing."""
    from scipy.special import gammaln

    nu = nu_0 + np.arange(sounds + 2)
    log_gammas = sum(gammaln((nu - axis) / 2) for axis in range(dimensions))
    normalisers = log_gammas - dimensions / 2 * (nu * math.log(math.pi) + np.log(nu))
    triangle = dimensions * (dimensions + 1) // 2
    capacity = (sounds // LANES + 2) * LANES
    return Gaussians(
        axes=tuple(range(dimensions)),
        nu_0=nu_0,
        normalisers=normalisers - normalisers[0],
        moments=np.zeros((capacity, 1 + dimensions + triangle)),
        predictive=np.zeros((MEAN + dimensions + triangle, capacity)),
        used=np.ones(1, np.int64),
        matrices=np.zeros((3, dimensions, dimensions)),
    )


@inlined
def _in_triangle(a: int, b: int) -> int:
    """Returns the place of row a and column b in a lower triangle that is stored row by row."""
    return a * (a + 1) // 2 + b


@inlined
def moment_count(gaussians: Gaussians) -> int:
    d = len(gaussians.axes)
    return 1 + d + d * (d + 1) // 2


@inlined
def add_sound(gaussians: Gaussians, moments: Array, x: Array, sign: float) -> None:
    d = len(gaussians.axes)
    moments[0] += sign
    for a in range(d):
        moments[1 + a] += sign * x[a]
        for b in range(a + 1):
            moments[1 + d + _in_triangle(a, b)] += sign * x[a] * x[b]


@inlined
def add_moments(gaussians: Gaussians, moments: Array, more: Array, sign: float) -> None:
    for index in range(moment_count(gaussians)):
        moments[index] += sign * more[index]


@inlined
def clear(gaussians: Gaussians, moments: Array) -> None:
    for index in range(moment_count(gaussians)):
        moments[index] = 0


@inlined
def _factorise(gaussians: Gaussians, moments: Array, more: Array) -> float:
    """Returns log|S| of two sets together, and leaves S = L·D·Lᵀ in the first matrix, with 1/D on its diagonal."""
    d = len(gaussians.axes)
    factor, scaled = gaussians.matrices[0], gaussians.matrices[1]
    share = 1 / (gaussians.nu_0 + moments[0] + more[0])
    determinant = 1.0
    logarithm = 0.0
    for a in range(d):
        for b in range(a + 1):
            at = 1 + d + _in_triangle(a, b)
            entry = moments[at] + more[at] - (moments[1 + a] + more[1 + a]) * (moments[1 + b] + more[1 + b]) * share
            for k in range(b):
                entry -= scaled[a, k] * factor[b, k]
            if b < a:
                scaled[a, b] = entry
                factor[a, b] = entry * factor[b, b]
            else:
                pivot = 1 + max(entry, 0.0)  # only rounding could make it less
                factor[a, a] = 1 / pivot
                determinant *= pivot
        if a % 8 == 7:  # before the product can overflow
            logarithm += elementary.log(determinant)
            determinant = 1.0
    return logarithm + elementary.log(determinant)


@inlined
def log_marginal(gaussians: Gaussians, moments: Array, more: Array) -> float:
    """Returns the log probability of two sets of sounds as one category."""
    count = moments[0] + more[0]
    return gaussians.normalisers[int(count)] - (gaussians.nu_0 + count) / 2 * _factorise(gaussians, moments, more)


@inlined
def refresh(gaussians: Gaussians, category: int) -> None:
    """Brings a category's predictive density up to date with its moments."""
    d = len(gaussians.axes)
    moments = gaussians.moments[category]
    terms = gaussians.predictive[:, category]
    count = int(moments[0])
    nu = gaussians.nu_0 + moments[0]
    log_determinant = _factorise(gaussians, moments, gaussians.moments[NEW])
    terms[OFFSET] = gaussians.normalisers[count + 1] - gaussians.normalisers[count] - log_determinant / 2
    terms[SLOPE] = (nu + 1) / 2
    factor, inverse = gaussians.matrices[0], gaussians.matrices[2]
    for a in range(d):
        terms[MEAN + a] = moments[1 + a] * (1 / nu)
        inverse[a, a] = 1
        for b in range(a):
            entry = 0.0
            for k in range(b, a):
                entry -= factor[a, k] * inverse[k, b]
            inverse[a, b] = entry
    for a in range(d):
        for b in range(a + 1):
            entry = 0.0
            for k in range(a, d):
                entry += inverse[k, a] * inverse[k, b] * factor[k, k]
            copies = 1 if a == b else 2  # an entry below the diagonal also stands for its mirror image
            terms[MEAN + d + _in_triangle(a, b)] = entry * (nu / (nu + 1)) * copies


@inlined
def log_predictive(gaussians: Gaussians, category: int, x: Array) -> float:
    d = len(gaussians.axes)
    terms = gaussians.predictive
    distance = 0.0
    for a in range(d):
        for b in range(a + 1):
            precision = terms[MEAN + d + _in_triangle(a, b), category]
            distance += precision * (x[a] - terms[MEAN + a, category]) * (x[b] - terms[MEAN + b, category])
    return terms[OFFSET, category] - terms[SLOPE, category] * elementary.log(1 + distance)


@inlined
def likelihoods(gaussians: Gaussians, x: Array, log_unit: float, heat: float, out: Array) -> None:
    """Writes (p(x | category) / unit) to the power of the heat, for every category in use and a few more."""
    for category in range((gaussians.used[0] + LANES - 1) // LANES * LANES):
        out[category] = elementary.exp(heat * (log_predictive(gaussians, category, x) - log_unit))


@subroutine
def open_category(gaussians: Gaussians, members: Array) -> int:
    """Returns the first category with no members, emptied of any rounding error."""
    category = NEW + 1
    while category < gaussians.used[0] and members[category]:
        category += 1
    gaussians.used[0] = max(gaussians.used[0], category + 1)
    clear(gaussians, gaussians.moments[category])
    return category


@subroutine
def close_gaps(gaussians: Gaussians, members: Array, numbers: Array) -> None:
    """Renumbers the categories that have members, and clears their moments for the caller to add up afresh."""
    count = NEW + 1
    for category in range(NEW + 1, gaussians.used[0]):
        clear(gaussians, gaussians.moments[category])
        size = members[category]
        if size:
            members[category] = 0
            members[count] = size
            numbers[category] = count
            count += 1
    gaussians.used[0] = count


@subroutine
def log_seating(members: Array, alpha: float) -> float:
    """Returns the Chinese-restaurant log probability of groups of these sizes. Zeros are skipped."""
    total, customers = 0.0, 0
    for size in members:
        if size:
            total = total + math.log(alpha) + math.lgamma(size)
            customers += size
    return total + math.lgamma(alpha) - math.lgamma(alpha + customers)


@subroutine
def log_joint(gaussians: Gaussians, members: Array, alpha: float) -> float:
    """Returns the log probability of the categories' members and sounds."""
    total = log_seating(members[: gaussians.used[0]], alpha)
    for category in range(gaussians.used[0]):
        if members[category]:
            total += log_marginal(gaussians, gaussians.moments[category], gaussians.moments[NEW])
    return total


@inlined
def tempered(weight: float, heat: float) -> float:
    return weight if heat == 1 else math.pow(weight, heat)
