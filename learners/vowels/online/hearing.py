"""Each particle gives the next word an item, and a new item's vowels their categories, once and for all.

With L[j, c] the likelihood of the word's vowel j alone under category c, the item is drawn by the weights

    an existing item k   N_k · Π_j L[j, l_kj]
    a new item           α_L · p(frame) · Π_j Σ_c N_c·L[j, c] / (N + α_C)      with α_C as N_c for a new category

A new item's vowels are then drawn from left to right, each from its exact conditional. The particle's weight gains the
true joint probability of all this over the probability of drawing it. Local MAP takes the largest weight each time.
"""

import math
from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array
from learners.kernels.compiler import inlined, kernel
from learners.kernels.streams import Stream, choose, scramble
from learners.vowels.frames import count_frame, frame_probability
from learners.vowels.gaussians import NEW, Gaussians, add_sound, likelihoods, log_predictive, refresh
from learners.vowels.online.cloud import LEXICON, Cloud, Words, gaussians_of
from learners.vowels.online.heap import HEADER, SIZE, cells_for_entry, look_up, new_record, with_entry
from learners.vowels.online.resampling import LINEAGE_CELLS, resample, weigh

LEAST_WEIGHT = 1e-300  # of a new item, whose frame's probability may underflow
NO_PLACE = -1  # whose random numbers are for resampling


class Work(NamedTuple):
    categories: Array  # (categories,) their weights
    units: Array  # (vowels of a word,) the log likelihood of each under a new category
    items: Array  # (items of a frame + 1,) their weights
    shares: Array  # (particles,)
    copies: Array  # (particles,)
    stream: Stream
    needed: Array  # (2,) categories and free cells, for the word at which the kernel stopped


def work_for(cloud: Cloud, most_vowels: int) -> Work:
    count, capacity = cloud.members.shape
    return Work(
        categories=np.zeros(capacity),
        units=np.zeros(most_vowels),
        items=np.zeros(2 * cloud.extents[0]["cells"] + 100),
        shares=np.zeros(count),
        copies=np.zeros(count, np.int64),
        stream=np.zeros(1, np.uint64),
        needed=np.zeros(2, np.int64),
    )


@kernel
def hear(words: Words, cloud: Cloud, work: Work, start: int, end: int) -> int:
    """Hears these words for as long as there is room, and returns the first that it has not heard."""
    count = len(cloud.particles)
    for place in range(count if start == 0 else 0):
        refresh(gaussians_of(words.gaussians, cloud, place), NEW)
    for word in range(start, end):
        sounds = words.values[words.offsets[word] : words.offsets[word + 1]]
        if not _has_room(words, cloud, work, word):
            return word
        for slot in range(len(sounds)):
            work.units[slot] = log_predictive(gaussians_of(words.gaussians, cloud, 0), NEW, sounds[slot])
        for place in range(count):
            _seed(work.stream, cloud.key, word, cloud.first_places[word] + place)
            _hear_word(words, cloud, work, word, place)
        trace, first = cloud.traces[word], cloud.particles[0]
        trace.log_probability = first.log_probability
        trace.categories = cloud.used[0, 0] - 1
        trace.words_found = first.items
        if count == 1:
            trace.log_evidence, trace.effective_particles = first.log_weight, 1.0
        else:
            trace.log_evidence, trace.effective_particles = weigh(cloud, work.shares)
            if trace.effective_particles < count / 2:
                _seed(work.stream, cloud.key, word, NO_PLACE)
                resample(cloud, work.shares, work.copies, word, work.stream)
    return end


@inlined
def _has_room(words: Words, cloud: Cloud, work: Work, word: int) -> bool:
    most, vowels = cloud.extents[0], words.offsets[word + 1] - words.offsets[word]
    cells = LINEAGE_CELLS + HEADER + most.cells + 1 + vowels + cells_for_entry(words.frame_of[word])
    work.needed[0] = most.categories + vowels
    work.needed[1] = cells * len(cloud.particles)
    is_heap_free = cloud.heap.top[0] + work.needed[1] <= len(cloud.heap.cells)
    return is_heap_free and work.needed[0] <= cloud.members.shape[1] and most.cells < len(work.items)


@inlined
def _seed(stream: Stream, key: Array, word: int, place: int) -> None:
    """Random numbers belong to a word and a place, so that one particle can go its whole way again alone."""
    stream[0] = scramble(scramble(key[0] + np.uint64(word)) + np.uint64(place - NO_PLACE))


@inlined
def _hear_word(words: Words, cloud: Cloud, work: Work, word: int, place: int) -> None:
    """A frame's items are one record. Each has its number of tokens, and then the category of each vowel."""
    particle, gaussians, cells = cloud.particles[place], gaussians_of(words.gaussians, cloud, place), cloud.heap.cells
    first, end = words.offsets[word], words.offsets[word + 1]
    items = start = 0
    is_new = True
    if words.has_lexicon:
        items = look_up(cloud.heap, cloud.roots[2 * place + LEXICON], words.frame_of[word])
        cloud.items[word] = _choose_item(words, cloud, work, word, place, items)
        start = cloud.items[word] * (1 + end - first)
        is_new = start == cells[items + SIZE]
    for slot in range(end - first):
        x = words.values[first + slot]
        if is_new:
            category = _choose_category(words, cloud, work, place, gaussians, x, work.units[slot])
        else:
            category = cells[items + start + 1 + slot]
            log_likelihood = log_predictive(gaussians, category, x)
            particle.log_weight += log_likelihood
            particle.log_probability += log_likelihood
        add_sound(gaussians, gaussians.moments[category], x, 1.0)
        refresh(gaussians, category)
        cloud.labels[first + slot] = category
    if words.has_lexicon:
        _count_token(words, cloud, word, place, items, start)


@inlined
def _choose_item(words: Words, cloud: Cloud, work: Work, word: int, place: int, items: int) -> int:
    """Returns its number in the frame. The next free number is for a new one."""
    particle, gaussians, cells = cloud.particles[place], gaussians_of(words.gaussians, cloud, place), cloud.heap.cells
    first, vowels = words.offsets[word], words.offsets[word + 1] - words.offsets[word]
    count = cells[items + SIZE] // (1 + vowels)
    fresh = words.alpha_l * frame_probability(words.frames, cloud.frame_counts[place], words.frame_of[word])
    weights = work.items[: count + 1]
    weights[count] = max(fresh, LEAST_WEIGHT)
    for item in range(count):
        weights[item] = cells[items + item * (1 + vowels)]
    # Every weight is divided by the new item's vowel term, which keeps long words within range.
    for slot in range(vowels if count else 0):
        row = work.categories
        mixture = _weigh_categories(gaussians, cloud.members[place], words.values[first + slot], work.units[slot], row)
        scale = (particle.slots + words.alpha_c) / mixture
        for item in range(count):
            category = cells[items + item * (1 + vowels) + 1 + slot]
            weights[item] *= row[category] / cloud.members[place, category] * scale
    total = 0.0
    for weight in weights:
        total += weight
    item = _pick(words.is_greedy, weights, total, work.stream)
    prior = weights[count] if item == count else float(cells[items + item * (1 + vowels)])
    log_prior = math.log(prior / (word + words.alpha_l))
    particle.log_probability += log_prior
    particle.log_weight += log_prior - math.log(weights[item] / total)
    return item


@inlined
def _choose_category(
    words: Words, cloud: Cloud, work: Work, place: int, gaussians: Gaussians, x: Array, unit: float
) -> int:
    particle, members, weights = cloud.particles[place], cloud.members[place], work.categories
    total = _weigh_categories(gaussians, members, x, unit, weights)
    category = _pick(words.is_greedy, weights[: gaussians.used[0]], total, work.stream)
    scale = 1 / (particle.slots + words.alpha_c)
    particle.log_weight += unit + math.log(total * scale)
    particle.log_probability += unit + math.log(weights[category] * scale)
    if category == NEW:
        category = gaussians.used[0]
        gaussians.used[0] += 1
        cloud.extents[0].categories = max(cloud.extents[0].categories, gaussians.used[0])
    members[category] += 1
    particle.slots += 1
    return category


@inlined
def _weigh_categories(gaussians: Gaussians, members: Array, x: Array, unit: float, weights: Array) -> float:
    likelihoods(gaussians, x, unit, 1.0, weights)
    total = 0.0
    for category in range(gaussians.used[0]):
        weights[category] *= members[category]
        total += weights[category]
    return total


@inlined
def _pick(is_greedy: bool, weights: Array, total: float, stream: Stream) -> int:
    if not is_greedy:
        return choose(weights, total, stream)
    best = 0
    for index in range(1, len(weights)):
        if weights[index] > weights[best]:
            best = index
    return best


@inlined
def _count_token(words: Words, cloud: Cloud, word: int, place: int, items: int, start: int) -> None:
    """Gives the particle a lexicon in which the item that starts at this cell has one more token."""
    heap, frame = cloud.heap, words.frame_of[word]
    first, vowels = words.offsets[word], words.offsets[word + 1] - words.offsets[word]
    size = heap.cells[items + SIZE]
    changed = new_record(heap, 0, max(size, start + 1 + vowels), items, size)
    if start < size:
        heap.cells[changed + start] += 1
    else:
        heap.cells[changed + start] = 1
        for slot in range(vowels):
            heap.cells[changed + start + 1 + slot] = cloud.labels[first + slot]
        count_frame(words.frames, cloud.frame_counts[place], frame, 1)
        cloud.particles[place].items += 1
        cloud.extents[0].cells = max(cloud.extents[0].cells, heap.cells[changed + SIZE])
    cloud.roots[2 * place + LEXICON] = with_entry(heap, cloud.roots[2 * place + LEXICON], frame, changed)
