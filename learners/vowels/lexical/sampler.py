"""A pass: each word token gets an item, then each vowel slot of the lexicon gets a category, by (B1) to (B3)."""

import math
from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array
from learners.kernels import elementary
from learners.kernels.compiler import inlined, kernel, subroutine
from learners.kernels.streams import choose
from learners.vowels.frames import log_draws
from learners.vowels.gaussians import (
    NEW,
    add_moments,
    add_sound,
    clear,
    close_gaps,
    log_joint,
    log_marginal,
    log_seating,
    open_category,
    refresh,
    tempered,
)
from learners.vowels.lexical.state import Lexicon, count_member, slots_of
from learners.vowels.lexical.word_step import WordWork, resample_word


class SlotWork(NamedTuple):
    moments: Array  # (slots, moments): of the sounds in each slot
    marginals: Array  # (categories,) log p(its sounds)
    joined: Array  # (categories,) the same with one more slot's
    weights: Array  # (categories,)
    numbers: Array  # (categories,)


def slot_work(lexicon: Lexicon) -> SlotWork:
    capacity, moment_count = lexicon.gaussians.moments.shape
    return SlotWork(
        moments=np.zeros((len(lexicon.slots), moment_count)),
        marginals=np.zeros(capacity),
        joined=np.zeros(capacity),
        weights=np.zeros(capacity),
        numbers=np.zeros(capacity, np.int64),
    )


@kernel
def run_pass(lexicon: Lexicon, for_words: WordWork, for_slots: SlotWork, heat: float) -> tuple[float, float, float]:
    """Returns the log probability, and the numbers of categories and of items."""
    prepare(lexicon, heat)
    for word in lexicon.heard:
        resample_word(lexicon, for_words, word, heat)
    resample_slots(lexicon, for_slots, heat)
    return _summary(lexicon)


@subroutine
def prepare(lexicon: Lexicon, heat: float) -> None:
    for category in range(lexicon.gaussians.used[0]):
        refresh(lexicon.gaussians, category)
        count_member(lexicon, category, 0, heat)
    lexicon.shares[NEW] = tempered(lexicon.prior.alpha_c, heat)


@subroutine
def resample_slots(lexicon: Lexicon, work: SlotWork, heat: float) -> None:
    """Visits the slots in the order of their first tokens, which this step cannot change."""
    gaussians = lexicon.gaussians
    _gather(lexicon, work)
    prepare(lexicon, heat)
    for category in range(gaussians.used[0]):
        work.marginals[category] = log_marginal(gaussians, gaussians.moments[category], gaussians.moments[NEW])
    for word in lexicon.heard:
        frame = lexicon.frames[lexicon.frame_of[word]]
        first = frame.first_slot + lexicon.item_of[word] * frame.vowels
        if frame.vowels and work.moments[first, 0]:
            for slot in range(first, first + frame.vowels):
                _resample_slot(lexicon, work, slot, heat)
                clear(gaussians, work.moments[slot])


@inlined
def _gather(lexicon: Lexicon, work: SlotWork) -> None:
    """Adds all moments up afresh, so that rounding error cannot build up, and drops empty categories."""
    gaussians = lexicon.gaussians
    close_gaps(gaussians, lexicon.members, work.numbers)
    for word in lexicon.heard:
        frame, item = lexicon.frames[lexicon.frame_of[word]], lexicon.item_of[word]
        for slot in range(frame.vowels):
            moments = work.moments[frame.first_slot + item * frame.vowels + slot]
            add_sound(gaussians, moments, lexicon.values[lexicon.offsets[word] + slot], 1)
    for frame in lexicon.frames:
        while frame.used and not lexicon.tokens[frame.first_item + frame.used - 1]:
            frame.used -= 1
        for item in range(frame.used):
            if lexicon.tokens[frame.first_item + item]:
                slots = lexicon.slots[slots_of(frame, item)]
                for slot in range(frame.vowels):
                    slots[slot] = work.numbers[slots[slot]]
                    moments = work.moments[frame.first_slot + item * frame.vowels + slot]
                    add_moments(gaussians, gaussians.moments[slots[slot]], moments, 1)


@inlined
def _resample_slot(lexicon: Lexicon, work: SlotWork, slot: int, heat: float) -> None:
    gaussians = lexicon.gaussians
    moments = work.moments[slot]
    old = lexicon.slots[slot]
    count_member(lexicon, old, -1, heat)
    add_moments(gaussians, gaussians.moments[old], moments, -1)
    work.marginals[old] = log_marginal(gaussians, gaussians.moments[old], gaussians.moments[NEW])
    weights = work.weights[: gaussians.used[0]]
    best = -math.inf
    for category in range(len(weights)):
        work.joined[category] = log_marginal(gaussians, gaussians.moments[category], moments)
        weights[category] = work.joined[category] - work.marginals[category]
        best = max(best, weights[category])
    for category in range(len(weights)):
        weights[category] = lexicon.shares[category] * elementary.exp(heat * (weights[category] - best))
    chosen = choose(weights, weights.sum(), lexicon.stream)
    category = open_category(gaussians, lexicon.members) if chosen == NEW else chosen
    lexicon.slots[slot] = category
    count_member(lexicon, category, 1, heat)
    add_moments(gaussians, gaussians.moments[category], moments, 1)
    work.marginals[category] = work.joined[chosen]


@inlined
def _summary(lexicon: Lexicon) -> tuple[float, float, float]:
    prior = lexicon.prior
    total = log_joint(lexicon.gaussians, lexicon.members, prior.alpha_c)
    total += log_seating(lexicon.tokens, prior.alpha_l)
    total += log_draws(prior.frames, lexicon.frame_counts)
    item_count = 0
    for frame in lexicon.frames:
        count = _occupied(lexicon.tokens[frame.first_item : frame.first_item + frame.used])
        total += count * math.log(prior.frames.fixed[frame.number])
        item_count += count
    category_count = _occupied(lexicon.members[: lexicon.gaussians.used[0]])
    return total, float(category_count), float(item_count)


@inlined
def _occupied(sizes: Array) -> int:
    count = 0
    for size in sizes:
        if size > 0:
            count += 1
    return count
