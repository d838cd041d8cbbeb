"""The infinite mixture model (Feldman et al. 2013, appendix A): categories from the sounds alone.

Collapsed Gibbs sampling gives a sound category c with probability ∝ N_c·p(x | c), or a new one ∝ α_C·p(x).
"""

from typing import NamedTuple

import numpy as np

from learners.contract import Cost, Fit
from learners.data.ragged import Array
from learners.data.sounds import Sounds
from learners.kernels.compiler import inlined, kernel
from learners.kernels.streams import Stream, choose, stream_from
from learners.vowels.clusterer import category_tables
from learners.vowels.gaussians import (
    NEW,
    Gaussians,
    add_sound,
    close_gaps,
    likelihoods,
    log_joint,
    log_predictive,
    open_category,
    refresh,
    tempered,
)
from learners.vowels.inference import BayesianClusterer


class InfiniteMixture(BayesianClusterer):
    """Finds vowel categories from the distribution of sounds alone (Feldman et al. 2013)."""

    name = "imm"
    version = 1
    traced = ("log_probability", "categories")

    def cost(self, volume: float) -> Cost:
        return Cost(self.passes() * (2e-5 + 1.6e-7 * volume), 4_000 + 2 * volume)

    def start(self, sample: Sounds, rng: np.random.Generator) -> "Mixture":
        """Makes a mixture with no sound seated. The first pass seats them one by one."""
        values, gaussians = self.standardised(sample)
        capacity = len(gaussians.moments)
        return Mixture(
            values=values,
            heard=np.arange(len(values)),
            labels=np.full(len(values), NEW),
            gaussians=gaussians,
            alpha=self.alpha_c,
            members=np.zeros(capacity, np.int64),
            numbers=np.zeros(capacity, np.int64),
            shares=np.zeros(capacity),
            weights=np.zeros(capacity),
            stream=stream_from(rng),
        )

    def run_pass(self, seating: "Mixture", heard: Array, heat: float) -> tuple[float, ...]:
        return run_pass(seating._replace(heard=heard), heat)

    def tables_of(self, sample: Sounds, seating: "Mixture") -> Fit:
        return category_tables(sample, seating.labels)

    def tables_of_choices(self, sample: Sounds, items: Array, labels: Array) -> Fit:
        return category_tables(sample, labels)


class Mixture(NamedTuple):
    values: Array  # (V, d)
    heard: Array  # the sounds that a pass visits, with all that are seated
    labels: Array  # (V,) NEW until seated
    gaussians: Gaussians
    alpha: float
    # One entry for each category.
    members: Array
    numbers: Array  # its new number, once the gaps are closed
    shares: Array  # the tempered prior weight
    weights: Array
    stream: Stream


@kernel
def run_pass(mixture: Mixture, heat: float) -> tuple[float, float]:
    """Reseats each sound, and returns the log probability and the number of categories."""
    gaussians, weights = mixture.gaussians, mixture.weights
    for category in range(gaussians.used[0]):
        refresh(gaussians, category)
        mixture.shares[category] = tempered(mixture.members[category] or mixture.alpha, heat)
    for sound in mixture.heard:
        x = mixture.values[sound]
        if mixture.labels[sound] != NEW:
            _count(mixture, mixture.labels[sound], x, -1, heat)
        likelihoods(gaussians, x, log_predictive(gaussians, NEW, x), heat, weights)
        total = 0.0
        for category in range(gaussians.used[0]):
            weights[category] *= mixture.shares[category]
            total += weights[category]
        chosen = choose(weights[: gaussians.used[0]], total, mixture.stream)
        mixture.labels[sound] = open_category(gaussians, mixture.members) if chosen == NEW else chosen
        _count(mixture, mixture.labels[sound], x, 1, heat)

    close_gaps(gaussians, mixture.members, mixture.numbers)
    for sound in mixture.heard:
        mixture.labels[sound] = mixture.numbers[mixture.labels[sound]]
        add_sound(gaussians, gaussians.moments[mixture.labels[sound]], mixture.values[sound], 1)
    return log_joint(gaussians, mixture.members, mixture.alpha), gaussians.used[0] - 1.0


@inlined
def _count(mixture: Mixture, category: int, x: Array, change: int, heat: float) -> None:
    mixture.members[category] += change
    mixture.shares[category] = tempered(float(mixture.members[category]), heat)
    add_sound(mixture.gaussians, mixture.gaussians.moments[category], x, change)
    refresh(mixture.gaussians, category)
