"""Baseline: the word step of Feldman et al. (2013), which draws 100 auxiliary items from the prior for each token.

It shares the rest of the sampler with ours. In its favour, it computes each likelihood once and skips (B3).
"""

import numpy as np

from learners.data.ragged import Array
from learners.data.sounds import Sounds
from learners.kernels.compiler import inlined, subroutine
from learners.kernels.streams import choose
from learners.vowels.gaussians import NEW, likelihoods, log_predictive, tempered
from learners.vowels.lexical.learner import LexicalDistributional, assignments
from learners.vowels.lexical.sampler import SlotWork, prepare, resample_slots
from learners.vowels.lexical.state import UNSEATED, Lexicon, count_token, slots_of
from learners.vowels.lexical.word_step import WordWork, frame_prior, open_item

AUXILIARY = 100


class WithAuxiliaryItems(LexicalDistributional):
    traced = ("heat",)

    def start(self, sample: Sounds, rng: np.random.Generator) -> tuple:
        lexicon, for_words, for_slots = super().start(sample, rng)
        for_words = for_words._replace(weights=np.zeros(len(sample) + AUXILIARY))
        drawn = np.zeros((AUXILIARY, len(for_words.proposal)), np.int64)
        return lexicon, for_words, for_slots, drawn, np.zeros(len(lexicon.members))

    def run_pass(self, seating: tuple, heard: Array, heat: float) -> tuple[float, ...]:
        run_pass(*seating, heat)
        return (heat,)

    def tables_of(self, sample: Sounds, seating: tuple) -> dict:
        return {"categories": assignments(seating[0])[1]}


def fit(learner: LexicalDistributional, sample: Sounds, rng: np.random.Generator) -> Array:
    """Returns the category of each sound."""
    return WithAuxiliaryItems(**learner.model_dump()).fit(sample, rng)["categories"]


@subroutine
def run_pass(
    lexicon: Lexicon, for_words: WordWork, for_slots: SlotWork, drawn: Array, prior: Array, heat: float
) -> None:
    prepare(lexicon, heat)
    for word in range(len(lexicon.item_of)):
        resample_word(lexicon, for_words, drawn, prior, word, heat)
    resample_slots(lexicon, for_slots, heat)


@inlined
def resample_word(lexicon: Lexicon, work: WordWork, drawn: Array, prior: Array, word: int, heat: float) -> None:
    gaussians = lexicon.gaussians
    frame = lexicon.frames[lexicon.frame_of[word]]
    old = lexicon.item_of[word]
    sounds = lexicon.values[lexicon.offsets[word] : lexicon.offsets[word + 1]]
    if old != UNSEATED:
        count_token(lexicon, frame, old, sounds, -1, heat)
    was_alone = old != UNSEATED and not lexicon.tokens[frame.first_item + old]
    for slot, x in enumerate(sounds):
        likelihoods(gaussians, x, log_predictive(gaussians, NEW, x), heat, work.likelihoods[slot])
    for item in range(frame.used):
        work.weights[item] = tempered(float(lexicon.tokens[frame.first_item + item]), heat)
        for slot, category in enumerate(lexicon.slots[slots_of(frame, item)]):
            if work.weights[item]:
                work.weights[item] *= work.likelihoods[slot, category]
    for category in range(gaussians.used[0]):
        prior[category] = lexicon.prior.alpha_c if category == NEW else lexicon.members[category]
    fresh = tempered(lexicon.prior.alpha_l * frame_prior(lexicon, frame), heat) / AUXILIARY
    for item in range(AUXILIARY):
        weight = fresh
        for slot in range(frame.vowels):
            if item == 0 and was_alone:
                category = lexicon.slots[slots_of(frame, old)][slot]
                if not lexicon.members[category]:
                    category = NEW
            else:
                category = choose(prior[: gaussians.used[0]], lexicon.slot_count[0] + prior[NEW], lexicon.stream)
            drawn[item, slot] = -1 - slot if category == NEW else category
            weight *= work.likelihoods[slot, category]
        work.weights[frame.used + item] = weight
    weights = work.weights[: frame.used + AUXILIARY]
    chosen = choose(weights, weights.sum(), lexicon.stream)
    if chosen >= frame.used:
        chosen = open_item(lexicon, frame, drawn[chosen - frame.used, : frame.vowels])
    lexicon.item_of[word] = chosen
    count_token(lexicon, frame, chosen, sounds, 1, heat)
