"""A pass over the words, and the one hypothesis that is scored after it.

Particles keep no list of their choices, which would take memory for every particle and word. The one that is scored
makes them again, alone, with the random numbers that it had.
"""

import numpy as np

from learners.data.ragged import Array
from learners.vowels.online.cloud import Cloud, Words, new_cloud, with_room_for_categories, with_room_for_words
from learners.vowels.online.heap import with_room
from learners.vowels.online.hearing import hear, work_for
from learners.vowels.online.resampling import places_of


def after_hearing(words: Words, cloud: Cloud, start: int, end: int) -> Cloud:
    cloud = with_room_for_words(cloud, words)
    most_vowels = np.diff(words.offsets[start : end + 1]).max()
    while (start := hear(words, cloud, work := work_for(cloud, most_vowels), start, end)) < end:
        categories, cells = work.needed.tolist()
        cloud = with_room_for_categories(cloud, categories)._replace(heap=with_room(cloud.heap, cloud.roots, cells))
    return cloud


def shares_of(cloud: Cloud) -> Array:
    log_weights = cloud.particles["log_weight"]
    if not np.isfinite(log_weights.max()):
        raise ValueError("the particles' weights are out of range. Give a prior that is nearer the data")
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def drawn_alone(words: Words, cloud: Cloud) -> Cloud:
    """A cloud of one particle, drawn by its weight: a sample from the posterior, as a Gibbs sampler's last pass is."""
    bounds = np.cumsum(shares_of(cloud))
    if len(bounds) == 1:
        return cloud
    chance = np.random.default_rng([int(cloud.key[0]), len(words.frame_of)]).random()
    return alone(words, cloud, int(np.searchsorted(bounds, chance * bounds[-1], side="right")))


def alone(words: Words, cloud: Cloud, place: int) -> Cloud:
    count = len(words.frame_of)
    single = new_cloud(words, 1, cloud.key)._replace(first_places=places_of(cloud, place, count))
    single = after_hearing(words, single, 0, count)
    if not np.isclose(single.particles[0]["log_probability"], cloud.particles[place]["log_probability"], rtol=1e-12):
        raise RuntimeError("a particle did not make the same choices again")
    return single
