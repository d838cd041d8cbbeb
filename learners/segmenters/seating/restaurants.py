"""The weights of a Pitman-Yor restaurant with the discount a and the concentration b.

With n customers at m tables of sizes n_k, and x^(k) for the rising factorial,

    p(seating) = a^(m−1) · (b/a + 1)^(m−1) / (b + 1)^(n−1) · Π_k (1 − a)^(n_k−1)
"""

import math

import numpy as np

from learners.kernels.compiler import inlined, subroutine

RESTAURANT = np.dtype(
    [("customers", np.int64), ("tables", np.int64), ("discount", np.float64), ("concentration", np.float64)]
)
DISH = np.dtype([("customers", np.int32), ("tables", np.int32)])
STIRLING_FROM = 1e6


@inlined
def old_table_weight(restaurant: np.record, dish: np.record) -> float:
    return dish.customers - restaurant.discount * dish.tables


@inlined
def opening_weight(restaurant: np.record, tables: int) -> float:
    """That of a new table, in any restaurant with the same a and b that has so many."""
    return restaurant.concentration + restaurant.discount * tables


@inlined
def new_table_weight(restaurant: np.record) -> float:
    return opening_weight(restaurant, restaurant.tables)


@inlined
def total_weight(restaurant: np.record) -> float:
    return restaurant.customers + restaurant.concentration


@inlined
def log_rising(x: float, count: int) -> float:
    if x < STIRLING_FROM:
        return math.lgamma(x + count) - math.lgamma(x)
    return (x - 0.5) * math.log1p(count / x) + count * (math.log(x + count) - 1)  # lgamma's difference would cancel


@subroutine
def log_openings(restaurant: np.record, a: float, b: float) -> float:
    """The factors of p(seating) that do not depend on the sizes of the tables."""
    if not restaurant.customers:
        return 0.0
    later_tables = restaurant.tables - 1
    numerator = later_tables * math.log(a or b)
    if a:
        numerator += log_rising(b / a + 1, later_tables)
    return numerator - log_rising(b + 1, restaurant.customers - 1)
