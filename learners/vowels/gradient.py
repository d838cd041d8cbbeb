"""The online mixture learner of Vallabha, McClelland, Pons, Werker & Amano (2007).

It starts with many narrow categories over z-scored sounds. For each sound drawn, with responsibilities r and
δ = x − μ, every category moves by C += ηr(δδᵀ − C) and μ += ηrδ, and the winner's weight grows by η.
A category is dropped when its weight falls to half of what it began with.
"""

import math
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from learners.contract import TRACES, Cost, Fit, Schema
from learners.convergence import trace_table
from learners.data.ragged import Array
from learners.data.sounds import Sounds
from learners.kernels.compiler import inlined, kernel, subroutine
from learners.kernels.streams import Stream, choose, stream_from, uniform
from learners.vowels.clusterer import Clusterer, category_tables

MEAN_VARIANCE = 3.0
LEAST_VARIANCE = 1e-12  # a category that fits one repeated value would shrink to nothing


class GradientDescent(Clusterer):
    """Prunes a large mixture online, one sound at a time (Vallabha et al. 2007)."""

    name = "gradient"
    version = 1
    tables: ClassVar[Mapping[str, Schema]] = {**Clusterer.tables, "traces": TRACES}

    initial_variance: float = Field(0.02, gt=0, description="C_r: of each category at the start, in z-scores")
    iterations: int = Field(50_000, ge=1, le=10_000_000, description="Sounds drawn, with replacement")
    initial_categories: int = Field(1_000, ge=1, le=10_000, description="Categories at the start")
    learning_rate: float = Field(0.005, gt=0, lt=1, description="η")

    def cost(self, volume: float) -> Cost:
        return Cost(0.02 + 2e-6 * self.iterations + 1e-6 * volume, 4_000 + 2 * volume)

    def start(self, dimensions: int, rng: np.random.Generator) -> "Mixture":
        count = self.initial_categories
        return Mixture(
            means=math.sqrt(MEAN_VARIANCE) * rng.standard_normal((count, dimensions)),
            covariances=np.tile(self.initial_variance * np.eye(dimensions), (count, 1, 1)),
            weights=np.full(count, 1 / count),
            responsibilities=np.zeros(count),
            work=np.zeros((dimensions + 1, dimensions)),
            stream=stream_from(rng),
        )

    def fit(self, sample: Sounds, rng: np.random.Generator) -> Fit:
        spread = sample.values.std(axis=0)
        deviations = sample.values - sample.values.mean(axis=0)
        values = np.ascontiguousarray(deviations / np.where(spread, spread, 1))
        counts = np.zeros((1, self.iterations), np.int32)
        labels = np.zeros(len(values), np.int64)
        mixture = self.start(values.shape[1], rng)
        learn(mixture, values, self.learning_rate, counts[0], labels)
        return category_tables(sample, labels) | {"traces": trace_table({"categories": counts})}


class Mixture(NamedTuple):
    """The living categories come first."""

    means: Array  # (categories, d)
    covariances: Array  # (categories, d, d)
    weights: Array
    responsibilities: Array
    work: Array  # (d + 1, d)
    stream: Stream


@kernel
def learn(mixture: Mixture, values: Array, rate: float, counts: Array, labels: Array) -> None:
    """Takes a step for each entry of `counts`, then samples `labels` from the posterior."""
    count = len(mixture.weights)
    for step in range(len(counts)):
        x = values[int(uniform(mixture.stream) * len(values))]
        winner = _weigh(mixture, count, x)
        mixture.weights[winner] += rate
        for category in range(count):
            mean, covariance = mixture.means[category], mixture.covariances[category]
            change = rate * mixture.responsibilities[category]
            for a in range(len(x)):
                for b in range(len(x)):
                    covariance[a, b] += change * ((x[a] - mean[a]) * (x[b] - mean[b]) - covariance[a, b])
            for a in range(len(x)):
                mean[a] += change * (x[a] - mean[a])
        count = _prune(mixture, count)
        counts[step] = count
    for sound, x in enumerate(values):
        _weigh(mixture, count, x)
        labels[sound] = choose(mixture.responsibilities[:count], 1.0, mixture.stream)


@subroutine
def _weigh(mixture: Mixture, count: int, x: Array) -> int:
    """Sets the responsibilities, and returns the winner."""
    scores = mixture.responsibilities
    winner = 0
    for category in range(count):
        scores[category] = math.log(mixture.weights[category]) + _log_density(mixture, category, x)
        if scores[category] > scores[winner]:
            winner = category
    best = scores[winner]
    total = 0.0
    for category in range(count):
        scores[category] = math.exp(scores[category] - best)
        total += scores[category]
    for category in range(count):
        scores[category] /= total
    return winner


@inlined
def _log_density(mixture: Mixture, category: int, x: Array) -> float:
    """Returns the log density up to a constant, by way of Cholesky's factor."""
    factor = mixture.work
    whitened = mixture.work[len(x)]
    total = 0.0
    for a in range(len(x)):
        rest = x[a] - mixture.means[category, a]
        for b in range(a + 1):
            entry = mixture.covariances[category, a, b]
            for k in range(b):
                entry -= factor[a, k] * factor[b, k]
            if b < a:
                factor[a, b] = entry / factor[b, b]
                rest -= factor[a, b] * whitened[b]
            else:
                factor[a, a] = math.sqrt(max(entry, LEAST_VARIANCE))
        whitened[a] = rest / factor[a, a]
        total -= math.log(factor[a, a]) + whitened[a] ** 2 / 2
    return total


@inlined
def _prune(mixture: Mixture, count: int) -> int:
    """Drops the categories that have grown too light, and returns how many are left."""
    kept, total = 0, 0.0
    for category in range(count):
        if mixture.weights[category] > 0.5 / len(mixture.weights):
            total += mixture.weights[category]
            mixture.weights[kept] = mixture.weights[category]
            for a in range(mixture.means.shape[1]):
                mixture.means[kept, a] = mixture.means[category, a]
                for b in range(mixture.means.shape[1]):
                    mixture.covariances[kept, a, b] = mixture.covariances[category, a, b]
            kept += 1
    for category in range(kept):
        mixture.weights[category] /= total
    return kept
