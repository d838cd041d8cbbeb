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
from learners.vowels.lexical.state import UNSEATED, Lexicon, consonants_of, count_token, slots_of


class WordWork(NamedTuple):
    likelihoods: Array  # (vowels of a word, categories)
    mixtures: Array  # (vowels of a word,) each row's sum, weighted by the shares
    weights: Array  # (items or categories,)
    proposal: Array  # (vowels of a word,) categories; −1, −2, ... are new ones
    group: Array  # the moments of some of a word's vowels


def word_work(lexicon: Lexicon) -> WordWork:
    longest, (categories, moments) = lexicon.frames["vowels"].max(), lexicon.gaussians.moments.shape
    weights = np.zeros(max(categories, len(lexicon.tokens) + 1))
    return WordWork(
        np.zeros((longest, categories)), np.zeros(longest), weights, np.zeros(longest, np.int64), np.zeros(moments)
    )


@inlined
def resample_word(lexicon: Lexicon, work: WordWork, word: int, heat: float) -> None:
    frame, old = lexicon.frames[lexicon.frame_of[word]], lexicon.item_of[word]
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
    """An item of the frame, or frame.used for a new one with its slots in `work.proposal`."""
    gaussians, used = lexicon.gaussians, lexicon.gaussians.used[0]
    fresh = lexicon.prior.alpha_l * frame_prior(lexicon, frame)
    for slot, x in enumerate(sounds):
        row, mixture = work.likelihoods[slot], 0.0
        likelihoods(gaussians, x, log_predictive(gaussians, NEW, x), heat, row)
        for category in range(used):
            mixture += lexicon.shares[category] * row[category]
        work.mixtures[slot] = mixture
    # Every weight is divided by the new item's vowel term, which keeps long words within range.
    for slot in range(frame.vowels):
        work.mixtures[slot] = (
            tempered(lexicon.totals[0].vowels + lexicon.prior.alpha_c + slot, heat) / work.mixtures[slot]
        )
    total = work.weights[frame.used] = tempered(fresh, heat)
    for item in range(frame.used):
        weight = tempered(float(lexicon.tokens[frame.first_item + item]), heat)
        for slot, category in enumerate(lexicon.slots[slots_of(frame, item)]):
            weight *= work.likelihoods[slot, category] * work.mixtures[slot] if weight else 0
        work.weights[item] = weight
        total += weight
    item = choose(work.weights[: frame.used + 1], total, lexicon.stream) if total else frame.used
    if item == frame.used:
        _draw_slots(lexicon, work, frame.vowels)
    return item


@inlined
def frame_prior(lexicon: Lexicon, frame: np.record) -> float:
    numerator, denominator, alpha = frame.prior, 1.0, lexicon.prior.alpha_consonant
    for position, consonant in enumerate(lexicon.consonants[consonants_of(frame)]):
        numerator *= (lexicon.consonant_counts[consonant.symbol] + consonant.earlier) or alpha
        denominator *= lexicon.totals[0].consonants + alpha + position
        if denominator > 1e100:
            numerator, denominator = numerator / denominator, 1.0
    return numerator / denominator


@subroutine
def _draw_slots(lexicon: Lexicon, work: WordWork, count: int) -> None:
    """Those that choose a new category are grouped by a Chinese-restaurant draw."""
    weights, newcomers = work.weights[: lexicon.gaussians.used[0]], 0
    for slot in range(count):
        for category in range(len(weights)):
            weights[category] = lexicon.shares[category] * work.likelihoods[slot, category]
        work.proposal[slot] = choose(weights, weights.sum(), lexicon.stream)
        if work.proposal[slot] == NEW:
            companion = int(uniform(lexicon.stream) * (newcomers + lexicon.prior.alpha_c))
            work.proposal[slot], newcomers = -1 - slot, newcomers + 1
            for earlier in work.proposal[:slot]:
                if earlier < 0:
                    if companion == 0:
                        work.proposal[slot] = earlier
                    companion -= 1


@subroutine
def _log_rho(lexicon: Lexicon, work: WordWork, slots: Array, sounds: Array, is_new_item: bool) -> float:
    gaussians, total, newcomers = lexicon.gaussians, 0.0, 0
    for slot, category in enumerate(slots):
        members = lexicon.members[category] if category > 0 else 0
        earlier = later = 0
        for other in range(len(slots)):
            earlier += other < slot and slots[other] == category
            later += other > slot and slots[other] == category
        if is_new_item and members and earlier:
            total += math.log1p(earlier / members)
        if not members:
            total, newcomers = total + math.log1p(newcomers / lexicon.prior.alpha_c), newcomers + 1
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
    """The frame's first item with no token, given these slots. It is not yet counted."""
    item = 0
    while item < frame.used and lexicon.tokens[frame.first_item + item]:
        item += 1
    frame.used = max(frame.used, item + 1)
    slots = lexicon.slots[slots_of(frame, item)]
    for slot, category in enumerate(proposal):
        if category == -1 - slot:
            slots[slot] = open_category(lexicon.gaussians, lexicon.members)
        else:
            slots[slot] = category if category > 0 else slots[-1 - category]
        lexicon.members[slots[slot]] += 1  # holds a new category against the next slot
    for category in slots:
        lexicon.members[category] -= 1
    return item
