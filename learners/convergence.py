"""Traces of samplers, and what they say about convergence."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from learners.contract import Metrics, Table
from learners.data.ragged import Array

MAX_TRACE_POINTS = 100
CONVERGENCE = {
    "log_probability": "Mean log probability of the speech and its seating, after burn-in",
    "r_hat": "Split R-hat of the log probability; near 1 where the chains have mixed",
    "chain_agreement": "F of one chain's word boundaries against another's",
    "unparsed": "Share of the utterances that the model cannot parse, each of which stays one word",
}
"""The columns of a segmenter's table "convergence", which are metrics too."""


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


def convergence_table(settled: Array, word_ends: Sequence[Array], offsets: Array, unparsed: float = 0.0) -> Table:
    """From each chain's log probabilities after burn-in, and its word ends in the utterances at these offsets."""
    inner = [np.delete(ends[: offsets[-1]], offsets[1:] - 1) for ends in word_ends]
    agreements = [
        2 * (one & other).sum() / total if (total := one.sum() + other.sum()) else 1.0
        for one, other in combinations(inner, 2)
    ]
    return {
        "log_probability": [settled.mean()],
        "r_hat": [split_r_hat(settled)],
        "chain_agreement": [float(np.mean(agreements)) if agreements else np.nan],
        "unparsed": [unparsed],
    }


def convergence_metrics(table: Table) -> Metrics:
    """One chain has no agreement, and a very short one no R-hat."""
    return {name: None if np.isnan(table[name][0]) else table[name][0] for name in CONVERGENCE}
