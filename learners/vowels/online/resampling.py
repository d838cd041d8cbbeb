"""Replaces unlikely particles by copies of likely ones. A copy costs the same however much has been heard."""

import math

import numpy as np

from learners.data.ragged import Array
from learners.kernels import elementary
from learners.kernels.compiler import inlined, subroutine
from learners.kernels.streams import Stream, uniform
from learners.vowels.online.cloud import LEXICON, LINEAGE, Cloud
from learners.vowels.online.heap import HEADER, NOTHING, new_record

EARLIER, LAST_WORD, PLACE = range(3)  # a record of a lineage: up to that word, it was at that place
LINEAGE_CELLS = HEADER + 3


@inlined
def weigh(cloud: Cloud, shares: Array) -> tuple[float, float]:
    """Writes each particle's share of the weight. Returns the log of their mean weight, and their effective number."""
    best = -math.inf
    for particle in cloud.particles:
        best = max(best, particle.log_weight)
    total = squares = 0.0
    for place in range(len(shares)):
        shares[place] = elementary.exp(cloud.particles[place].log_weight - best)
        total += shares[place]
    for place in range(len(shares)):
        shares[place] /= total
        squares += shares[place] * shares[place]
    return best + math.log(total / len(shares)), 1 / squares


@subroutine
def resample(cloud: Cloud, shares: Array, copies: Array, word: int, stream: Stream) -> None:
    """Systematic resampling. A particle that survives keeps its place."""
    count = len(shares)
    reach, given = uniform(stream), 0
    for place in range(count):
        reach += shares[place] * count
        copies[place] = (count if place == count - 1 else min(int(reach), count)) - given
        given += copies[place]
    source = 0
    for place in range(count):
        if not copies[place]:
            while copies[source] < 2:
                source += 1
            copies[source] -= 1
            _copy(cloud, source, place, word)
        cloud.particles[place].log_weight = cloud.traces[word].log_evidence


@inlined
def _copy(cloud: Cloud, source: int, place: int, word: int) -> None:
    for category in range(max(cloud.used[source, 0], cloud.used[place, 0])):
        cloud.members[place, category] = cloud.members[source, category]
        for moment in range(cloud.moments.shape[2]):
            cloud.moments[place, category, moment] = cloud.moments[source, category, moment]
        for term in range(cloud.predictive.shape[1]):
            cloud.predictive[place, term, category] = cloud.predictive[source, term, category]
    for counter in range(cloud.frame_counts.shape[1]):
        cloud.frame_counts[place, counter] = cloud.frame_counts[source, counter]
    cloud.used[place, 0] = cloud.used[source, 0]
    cloud.particles[place] = cloud.particles[source]
    lineage = new_record(cloud.heap, 1, LINEAGE_CELLS - HEADER, NOTHING, 0)
    cloud.heap.cells[lineage + EARLIER] = cloud.roots[2 * source + LINEAGE]
    cloud.heap.cells[lineage + LAST_WORD] = word
    cloud.heap.cells[lineage + PLACE] = source
    cloud.roots[2 * place + LINEAGE] = lineage
    cloud.roots[2 * place + LEXICON] = cloud.roots[2 * source + LEXICON]


def places_of(cloud: Cloud, place: int, word_count: int) -> Array:
    """Returns (W,): where this particle or its forebear was when each word was heard."""
    places, cells = np.empty(word_count, np.int32), cloud.heap.cells
    lineage, end = cloud.roots[2 * place + LINEAGE], word_count
    while lineage != NOTHING:
        start = cells[lineage + LAST_WORD] + 1
        places[start:end] = place
        place, end, lineage = cells[lineage + PLACE], start, cells[lineage + EARLIER]
    places[:end] = place
    return places
