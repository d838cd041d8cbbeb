"""The lexicon of a chain. Items are filed by frame, since a word can belong only to an item of its own frame.

A category's members, and the consonants' counts, are over the slots of the lexicon and not over tokens.
"""

from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array, offsets_of
from learners.data.sounds import VOWEL_SLOT, Frame, Sounds
from learners.kernels.compiler import inlined
from learners.kernels.streams import Stream
from learners.vowels.gaussians import Gaussians, add_sound, refresh, tempered

UNSEATED = -1
FRAME = np.dtype(
    [
        ("vowels", np.int64),
        ("first_item", np.int64),  # it has room for as many items as it has tokens
        ("first_slot", np.int64),
        ("used", np.int64),  # no item from this one on has a token
        ("first_consonant", np.int64),
        ("consonants", np.int64),
        ("prior", np.float64),  # of its length and its pattern of consonants and vowels
    ]
)
CONSONANT = np.dtype([("symbol", np.int64), ("earlier", np.int64)])  # how often it came before in its frame
TOTALS = np.dtype([("vowels", np.int64), ("consonants", np.int64)])


class Prior(NamedTuple):
    alpha_l: float
    alpha_c: float
    alpha_consonant: float


class Lexicon(NamedTuple):
    values: Array  # (V, d)
    offsets: Array  # (W + 1,)
    frame_of: Array  # (W,)
    heard: Array  # the words that a pass visits, with all that are seated
    item_of: Array  # (W,) among the items of its frame
    frames: Array  # FRAME records
    consonants: Array  # CONSONANT records
    tokens: Array  # for each item
    slots: Array  # the category in each vowel slot of each item
    members: Array  # for each category
    shares: Array  # for each category, its tempered prior weight
    consonant_counts: Array
    totals: Array  # (1,) TOTALS record
    gaussians: Gaussians
    prior: Prior
    stream: Stream


def empty_lexicon(
    sample: Sounds, values: Array, gaussians: Gaussians, prior: Prior, g: float, consonant_share: float, stream: Stream
) -> Lexicon:
    present, frame_of, token_counts = np.unique(sample.frame_of, return_inverse=True, return_counts=True)
    heard_frames = [sample.frames[number] for number in present]
    consonants, symbol_count = _consonant_records(heard_frames)
    capacity = len(gaussians.moments)
    return Lexicon(
        values=values,
        offsets=sample.offsets,
        frame_of=frame_of,
        heard=np.arange(len(sample)),
        item_of=np.full(len(sample), UNSEATED),
        frames=_frame_records(heard_frames, token_counts, g, consonant_share),
        consonants=consonants,
        tokens=np.zeros(len(sample), np.int64),
        slots=np.zeros(len(values), np.int64),
        members=np.zeros(capacity, np.int64),
        shares=np.zeros(capacity),
        consonant_counts=np.zeros(symbol_count, np.int64),
        totals=np.zeros(1, TOTALS),
        gaussians=gaussians,
        prior=prior,
        stream=stream,
    )


def _frame_records(frames: list[Frame], token_counts: Array, g: float, consonant_share: float) -> Array:
    lengths = np.array([len(frame) for frame in frames])
    vowels = np.array([frame.count(VOWEL_SLOT) for frame in frames])
    consonants = lengths - vowels
    records = np.zeros(len(frames), FRAME)
    records["vowels"] = vowels
    records["consonants"] = consonants
    records["first_item"] = offsets_of(token_counts)[:-1]
    records["first_slot"] = offsets_of(token_counts * vowels)[:-1]
    records["first_consonant"] = offsets_of(consonants)[:-1]
    length_prior = g * (1 - g) ** (lengths - 1)
    records["prior"] = length_prior * consonant_share**consonants * (1 - consonant_share) ** vowels
    return records


def _consonant_records(frames: list[Frame]) -> tuple[Array, int]:
    """Returns a record for each consonant of each frame, and the number of different consonants."""
    symbols = sorted({sound for frame in frames for sound in frame} - {VOWEL_SLOT})
    number_of = {symbol: number for number, symbol in enumerate(symbols)}
    records = []
    for frame in frames:
        for position, sound in enumerate(frame):
            if sound != VOWEL_SLOT:
                records.append((number_of[sound], frame[:position].count(sound)))
    return np.array(records, CONSONANT), len(symbols)


@inlined
def slots_of(frame: np.record, item: int) -> slice:
    first = frame.first_slot + item * frame.vowels
    return slice(first, first + frame.vowels)


@inlined
def consonants_of(frame: np.record) -> slice:
    return slice(frame.first_consonant, frame.first_consonant + frame.consonants)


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
        for consonant in lexicon.consonants[consonants_of(frame)]:
            lexicon.consonant_counts[consonant.symbol] += change
        lexicon.totals[0].vowels += change * frame.vowels
        lexicon.totals[0].consonants += change * frame.consonants
