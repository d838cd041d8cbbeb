"""Traces of samplers, and what they say about convergence."""

from collections.abc import Mapping

import numpy as np

from learners.contract import Table
from learners.data.ragged import Array

MAX_TRACE_POINTS = 100


def traced_iterations(iteration_count: int) -> Array:
    return np.unique(np.linspace(0, iteration_count - 1, MAX_TRACE_POINTS).round().astype(int))


def trace_table(series: Mapping[str, Array]) -> Table:
    """Makes the "traces" table, thinned evenly, from a (chains, iterations) array for each metric."""
    values = np.array(list(series.values()), float)
    metric_count, chain_count, iteration_count = values.shape
    kept = traced_iterations(iteration_count)
    metric, chain, point = np.indices((metric_count, chain_count, len(kept))).reshape(3, -1)
    return {
        "chain": chain,
        "iteration": kept[point] + 1,
        "metric": np.array(list(series), object)[metric],
        "value": values[:, :, kept].ravel(),
    }


def split_r_hat(chains: Array) -> float:
    """Returns R-hat of (chains, draws), each chain cut in two (Gelman et al. 2013). Near 1, the halves agree."""
    half = chains.shape[1] // 2
    if half < 2:
        return np.nan
    halves = chains[:, -2 * half :].reshape(-1, half)
    within = halves.var(axis=1, ddof=1).mean()
    if not within:
        return np.nan
    between = halves.mean(axis=1).var(ddof=1)
    return float(np.sqrt((half - 1) / half + between / within))
