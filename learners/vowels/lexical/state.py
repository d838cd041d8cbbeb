"""The lexicon of a chain. Items are filed by frame, since a word can belong only to an item of its own frame.

A category's members, and the counts of the frames' prior, are over the lexicon and not over tokens.
"""

from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array, offsets_of
from learners.data.sounds import VOWEL_SLOT, Frame, Sounds
from learners.kernels.compiler import inlined
from learners.kernels.streams import Stream
from learners.vowels.frames import FrameModel, FramePrior, count_frame
from learners.vowels.gaussians import Gaussians, add_sound, refresh, tempered

UNSEATED = -1
FRAME = np.dtype(
    [
        ("vowels", np.int64),
        ("first_item", np.int64),  # it has room for as many items as it has tokens
        ("first_slot", np.int64),
        ("used", np.int64),  # no item from this one on has a token
        ("number", np.int64),
    ]
)


class Prior(NamedTuple):
    alpha_l: float
    alpha_c: float
    frames: FramePrior


class Lexicon(NamedTuple):
    values: Array  # (V, d)
    offsets: Array  # (W + 1,)
    frame_of: Array  # (W,)
    heard: Array  # the words that a pass visits, with all that are seated
    item_of: Array  # (W,) among the items of its frame
    frames: Array  # FRAME records
    tokens: Array  # for each item
    slots: Array  # the category in each vowel slot of each item
    members: Array  # for each category
    shares: Array  # for each category, its tempered prior weight
    frame_counts: Array  # for each counter of the frames' prior
    slot_count: Array  # (1,) the vowel slots of all items
    gaussians: Gaussians
    prior: Prior
    stream: Stream


def empty_lexicon(
    sample: Sounds,
    values: Array,
    gaussians: Gaussians,
    alpha_l: float,
    alpha_c: float,
    model: FrameModel,
    stream: Stream,
) -> Lexicon:
    present, frame_of, token_counts = np.unique(sample.frame_of, return_inverse=True, return_counts=True)
    heard_frames = [sample.frames[number] for number in present]
    prior = Prior(alpha_l, alpha_c, model.prior(heard_frames))
    capacity = len(gaussians.moments)
    return Lexicon(
        values=values,
        offsets=sample.offsets,
        frame_of=frame_of,
        heard=np.arange(len(sample)),
        item_of=np.full(len(sample), UNSEATED),
        frames=_frame_records(heard_frames, token_counts),
        tokens=np.zeros(len(sample), np.int64),
        slots=np.zeros(len(values), np.int64),
        members=np.zeros(capacity, np.int64),
        shares=np.zeros(capacity),
        frame_counts=np.zeros(len(prior.frames.counters), np.int64),
        slot_count=np.zeros(1, np.int64),
        gaussians=gaussians,
        prior=prior,
        stream=stream,
    )


def _frame_records(frames: list[Frame], token_counts: Array) -> Array:
    records = np.zeros(len(frames), FRAME)
    records["vowels"] = [frame.count(VOWEL_SLOT) for frame in frames]
    records["first_item"] = offsets_of(token_counts)[:-1]
    records["first_slot"] = offsets_of(token_counts * records["vowels"])[:-1]
    records["number"] = np.arange(len(frames))
    return records


@inlined
def slots_of(frame: np.record, item: int) -> slice:
    first = frame.first_slot + item * frame.vowels
    return slice(first, first + frame.vowels)


@inlined
def count_member(lexicon: Lexicon, category: int, change: int, heat: float) -> None:
    lexicon.members[category] += change
    lexicon.shares[category] = tempered(float(lexicon.members[category]), heat)


@inlined
def count_token(lexicon: Lexicon, frame: np.record, item: int, sounds: Array, change: int, heat: float) -> None:
    """Adds a token to an item (1) or takes it away (−1). With its first or last token go the item's slots."""
    gaussians = lexicon.gaussians
    slots = lexicon.slots[slots_of(frame, item)]
    for slot, category in enumerate(slots):
        add_sound(gaussians, gaussians.moments[category], sounds[slot], change)
        refresh(gaussians, category)
    lexicon.tokens[frame.first_item + item] += change
    size_at_turn = 1 if change > 0 else 0  # of an item that has just been made, or just emptied
    if lexicon.tokens[frame.first_item + item] == size_at_turn:
        for category in slots:
            count_member(lexicon, category, change, heat)
        count_frame(lexicon.prior.frames, lexicon.frame_counts, frame.number, change)
        lexicon.slot_count[0] += change * frame.vowels
