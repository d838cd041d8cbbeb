"""The cheap step: MaxEnt probabilities of stored tableaux, under many weights at once."""

from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array
from learners.kernels import elementary
from learners.kernels.compiler import kernel

SETTINGS_PER_STEP = 512  # so that the work stays in the fastest cache


class Competitions(NamedTuple):
    offsets: Array  # (tableaux + 1,) into the rivals
    violations: Array  # (rivals, constraints), each minus the right answer's


def weighted_sums(competitions: Competitions, weights: Array, rows: Array, factors: Array, row_count: int) -> Array:
    """Adds each tableau's probability, times its factor, to its row of a (rows, settings) array.

    `weights` is (settings, constraints). The result does not depend on how the settings are split into blocks.
    """
    sums = np.zeros((row_count, len(weights)))
    if len(rows):
        harmony, total = np.empty((2, SETTINGS_PER_STEP))
        # For read-only arrays, Numba would compile the kernel anew.
        writable = Competitions(np.array(competitions.offsets), np.array(competitions.violations))
        _add(writable, np.array(weights.T, order="C"), rows, factors, harmony, total, sums)
    return sums


@kernel
def _add(
    competitions: Competitions, weights: Array, rows: Array, factors: Array, harmony: Array, total: Array, sums: Array
) -> None:
    for first in range(0, sums.shape[1], SETTINGS_PER_STEP):
        count = min(SETTINGS_PER_STEP, sums.shape[1] - first)
        for tableau, factor in enumerate(factors):
            for setting in range(count):
                total[setting] = 1
            for rival in competitions.violations[competitions.offsets[tableau] : competitions.offsets[tableau + 1]]:
                for setting in range(count):
                    harmony[setting] = 0
                for constraint, violations in enumerate(rival):
                    weight = weights[constraint][first:]
                    for setting in range(count):
                        harmony[setting] -= violations * weight[setting]
                for setting in range(count):
                    total[setting] += elementary.exp(harmony[setting])
            row = sums[rows[tableau]][first:]
            for setting in range(count):
                row[setting] += factor / total[setting]
