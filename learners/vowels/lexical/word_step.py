"""Gives a word token its lexical item, exactly, where the paper draws 100 auxiliary items.

With L[j, c] the likelihood of the word's vowel j alone under category c, the proposal weighs

    an existing item k   N_k · Π_j L[j, l_kj]
    a new item           α_L · p(frame) · Π_j (Σ_c N_c·L[j, c] + α_C·L[j, new]) / (N + α_C + j)

and draws a new item's slots independently. That is the true conditional unless two of the word's vowels share
a category or several are new. A Metropolis-Hastings test on ρ, true weight over proposal weight, corrects it.
"""

import math
from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array
from learners.kernels.compiler import inlined, subroutine
from learners.kernels.streams import choose, uniform
from learners.vowels.frames import frame_probability
from learners.vowels.gaussians import (
    NEW,
    add_sound,
    clear,
    likelihoods,
    log_marginal,
    log_predictive,
    open_category,
    tempered,
)
from learners.vowels.lexical.state import UNSEATED, Lexicon, count_token, slots_of


class WordWork(NamedTuple):
    likelihoods: Array  # (vowels of a word, categories)
    scales: Array  # (vowels of a word,) 1 over each vowel's term in the weight of a new item
    weights: Array  # (items or categories,)
    proposal: Array  # (vowels of a word,) categories; −1, −2, ... are new ones
    group: Array  # the moments of some of a word's vowels


def word_work(lexicon: Lexicon) -> WordWork:
    most_vowels = lexicon.frames["vowels"].max()
    capacity, moment_count = lexicon.gaussians.moments.shape
    return WordWork(
        likelihoods=np.zeros((most_vowels, capacity)),
        scales=np.zeros(most_vowels),
        weights=np.zeros(max(capacity, len(lexicon.tokens) + 1)),
        proposal=np.zeros(most_vowels, np.int64),
        group=np.zeros(moment_count),
    )


@inlined
def resample_word(lexicon: Lexicon, work: WordWork, word: int, heat: float) -> None:
    frame = lexicon.frames[lexicon.frame_of[word]]
    old = lexicon.item_of[word]
    sounds = lexicon.values[lexicon.offsets[word] : lexicon.offsets[word + 1]]
    if old != UNSEATED:
        count_token(lexicon, frame, old, sounds, -1, heat)
    item = _propose(lexicon, work, frame, sounds, heat)
    is_new = item == frame.used
    slots = work.proposal[: frame.vowels] if is_new else lexicon.slots[slots_of(frame, item)]
    if old != UNSEATED and item != old and frame.vowels > 1:
        was_alone = lexicon.tokens[frame.first_item + old] == 0
        gain = _log_rho(lexicon, work, slots, sounds, is_new)
        gain -= _log_rho(lexicon, work, lexicon.slots[slots_of(frame, old)], sounds, was_alone)
        if gain < 0 and uniform(lexicon.stream) >= math.exp(heat * gain):
            item, is_new = old, False
    if is_new:
        item = open_item(lexicon, frame, slots)
    lexicon.item_of[word] = item
    count_token(lexicon, frame, item, sounds, 1, heat)


@inlined
def _propose(lexicon: Lexicon, work: WordWork, frame: np.record, sounds: Array, heat: float) -> int:
    """Draws an item of the frame, or frame.used for a new one with its slots in `work.proposal`."""
    gaussians = lexicon.gaussians
    used = gaussians.used[0]
    fresh = lexicon.prior.alpha_l * frame_prior(lexicon, frame)
    for slot, x in enumerate(sounds):
        row = work.likelihoods[slot]
        likelihoods(gaussians, x, log_predictive(gaussians, NEW, x), heat, row)
        mixture = 0.0
        for category in range(used):
            mixture += lexicon.shares[category] * row[category]
        work.scales[slot] = tempered(lexicon.slot_count[0] + lexicon.prior.alpha_c + slot, heat) / mixture
    # Every weight is divided by the new item's vowel term, which keeps long words within range.
    work.weights[frame.used] = tempered(fresh, heat)
    total = work.weights[frame.used]
    for item in range(frame.used):
        weight = tempered(float(lexicon.tokens[frame.first_item + item]), heat)
        for slot, category in enumerate(lexicon.slots[slots_of(frame, item)]):
            if weight:
                weight *= work.likelihoods[slot, category] * work.scales[slot]
        work.weights[item] = weight
        total += weight
    item = choose(work.weights[: frame.used + 1], total, lexicon.stream) if total else frame.used
    if item == frame.used:
        _draw_slots(lexicon, work, frame.vowels)
    return item


@inlined
def frame_prior(lexicon: Lexicon, frame: np.record) -> float:
    return frame_probability(lexicon.prior.frames, lexicon.frame_counts, frame.number)


@subroutine
def _draw_slots(lexicon: Lexicon, work: WordWork, count: int) -> None:
    """Draws the slots of a new item. Those that choose a new category are grouped by a Chinese-restaurant draw."""
    weights = work.weights[: lexicon.gaussians.used[0]]
    newcomers = 0
    for slot in range(count):
        for category in range(len(weights)):
            weights[category] = lexicon.shares[category] * work.likelihoods[slot, category]
        work.proposal[slot] = choose(weights, weights.sum(), lexicon.stream)
        if work.proposal[slot] == NEW:
            companion = int(uniform(lexicon.stream) * (newcomers + lexicon.prior.alpha_c))
            work.proposal[slot] = -1 - slot
            newcomers += 1
            for earlier in work.proposal[:slot]:
                if earlier < 0:
                    if companion == 0:
                        work.proposal[slot] = earlier
                    companion -= 1


@subroutine
def _log_rho(lexicon: Lexicon, work: WordWork, slots: Array, sounds: Array, is_new_item: bool) -> float:
    """Returns the logarithm of ρ, the true weight of an item with these slots over its weight in the proposal."""
    gaussians = lexicon.gaussians
    total = 0.0
    newcomers = 0
    for slot, category in enumerate(slots):
        members = lexicon.members[category] if category > 0 else 0
        earlier = later = 0
        for other in range(len(slots)):
            if slots[other] == category:
                if other < slot:
                    earlier += 1
                elif other > slot:
                    later += 1
        if is_new_item and members and earlier:
            total += math.log1p(earlier / members)
        if not members:
            total += math.log1p(newcomers / lexicon.prior.alpha_c)
            newcomers += 1
        if earlier or later:
            # The group's likelihood together, (B3), takes the place of the product of (A3).
            source = category if members else NEW
            total -= log_predictive(gaussians, source, sounds[slot])
            if not later:
                clear(gaussians, work.group)
                total -= log_marginal(gaussians, gaussians.moments[source], work.group)
                for other in range(slot + 1):
                    if slots[other] == category:
                        add_sound(gaussians, work.group, sounds[other], 1)
                total += log_marginal(gaussians, gaussians.moments[source], work.group)
    return total


@subroutine
def open_item(lexicon: Lexicon, frame: np.record, proposal: Array) -> int:
    """Gives these slots to the frame's first item with no token, and returns it. It is not yet counted."""
    item = 0
    while item < frame.used and lexicon.tokens[frame.first_item + item]:
        item += 1
    frame.used = max(frame.used, item + 1)
    slots = lexicon.slots[slots_of(frame, item)]
    for slot, category in enumerate(proposal):
        if category == -1 - slot:
            slots[slot] = open_category(lexicon.gaussians, lexicon.members)
        elif category < 0:  # it shares the new category of an earlier slot
            slots[slot] = slots[-1 - category]
        else:
            slots[slot] = category
        lexicon.members[slots[slot]] += 1  # holds a new category against the next slot
    for category in slots:
        lexicon.members[category] -= 1
    return item
