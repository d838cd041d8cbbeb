"""Compares a chain with an exact posterior."""

from collections import Counter

import numpy as np

BATCHES = 40


def partitions(count):
    """Every way to group that many things, as labels in order of first use."""
    found = [()]
    for _ in range(count):
        found = [(*labels, label) for labels in found for label in range(max(labels, default=-1) + 2)]
    return found


def canonical(labels):
    numbers = {}
    return tuple(numbers.setdefault(label, len(numbers)) for label in labels)


def assert_samples_from(draws, weights):
    """The total variation may be 1.6 times what Monte Carlo error alone would give, judged from batch means."""
    assert set(draws) <= set(weights)
    exact = np.array(list(weights.values())) / sum(weights.values())
    size = len(draws) // BATCHES
    counts = [Counter(draws[start : start + size]) for start in range(0, size * BATCHES, size)]
    shares = np.array([[each[state] / size for state in weights] for each in counts])
    variance = np.maximum(shares.var(axis=0, ddof=1) / BATCHES, exact * (1 - exact) / len(draws))
    by_chance = np.sqrt(2 / np.pi * variance).sum() / 2
    assert by_chance < 0.03, "the chain is too short to show anything"
    assert np.abs(shares.mean(axis=0) - exact).sum() / 2 < 1.6 * by_chance
    assert (np.abs(shares.mean(axis=0) - exact) < 5 * np.sqrt(variance) + 2 / len(draws)).all()
