"""The experiments' test, for a segmenter: sentences in which a new stem has an affix. It needs no gold marks.

The new word stands between two utterances of the sample. With a prefix it comes first, where no suffix could
(Breiss et al. 2025, section 11.1).
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from learners.data.items import Allomorphs
from learners.data.ragged import Array, Ragged, joined, offsets_of, slices
from learners.data.utterances import PHONE_TYPE, Alphabet, Phones, Speech, Utterances

FRAME_COUNT = 16
LONGEST_CONTEXT = 20  # phones on each side

Trained = Callable[[Sequence[Speech]], list[Array]]
"""What a fit has learnt. For each text, the chance that each phone ends a word, whichever other texts there are."""


class NonceTest(NamedTuple):
    sentences: Utterances
    joints: Array  # in each sentence, the last phone before the cut between stem and affix
    shares: Array  # of the sentences in the mean, such that each allomorph counts alike

    def score(self, word_ends: Array) -> float:
        return float((word_ends[self.joints] * self.shares).sum() / self.shares.sum())


class _Script(NamedTuple):
    """An item's sentences, whatever the sample. Their pieces are numbered through the frames, and then the words."""

    words: Ragged
    pieces: Ragged  # of each sentence
    word_places: Array  # among all pieces
    joints: Array  # within each sentence's word
    shares: Array


def frames_of(sample: Utterances) -> Ragged:
    """Utterances from the shorter half of the sample, spread evenly: those that come before, then those after."""
    offsets = sample.phone_offsets
    lengths = np.diff(offsets)
    short = np.flatnonzero(lengths <= np.median(lengths))
    chosen = short[np.arange(2 * FRAME_COUNT) * len(short) // (2 * FRAME_COUNT)]
    kept, is_before = np.minimum(lengths[chosen], LONGEST_CONTEXT), np.arange(len(chosen)) < FRAME_COUNT
    starts = np.where(is_before, offsets[chosen + 1] - kept, offsets[chosen])
    return slices(sample.words.values, starts, starts + kept)


def nonce_test(item: Allomorphs, alphabet: Alphabet, frames: Ragged) -> NonceTest | None:
    """There is none if the corpus can spell no stem for an affix."""
    if not (script := _script_of(item, alphabet)):
        return None
    words = joined([frames, script.words]).take(script.pieces.values)
    sentences = Utterances(alphabet, words, script.pieces.offsets, np.arange(len(script.joints)))
    return NonceTest(sentences, words.offsets[script.word_places] + script.joints, script.shares)


@lru_cache(maxsize=1_024)
def _script_of(item: Allomorphs, alphabet: Alphabet) -> _Script | None:
    words: list[Phones] = []
    sentences, joints, shares = [], [], []
    for affix in item.read(alphabet):
        if not (stems := item.nonce_stems(affix, alphabet)):
            return None
        for stem in stems:
            word = 2 * FRAME_COUNT + len(words)
            words.append(affix.on(stem))
            for frame in range(FRAME_COUNT):
                sentences.append([frame, word, FRAME_COUNT + frame] if affix.is_suffix else [word, FRAME_COUNT + frame])
                joints.append(len(stem if affix.is_suffix else affix.phones) - 1)
                shares.append(1 / len(stems))
    pieces = Ragged.from_rows(sentences, np.int64)
    places = np.flatnonzero(pieces.values >= 2 * FRAME_COUNT)
    return _Script(Ragged.from_rows(words, PHONE_TYPE), pieces, places, np.array(joints), np.array(shares))


def all_at_once(segment: Callable[[Speech], Array]) -> Trained:
    """For a way to find word ends that draws nothing and learns nothing."""

    def segment_each(texts: Sequence[Speech]) -> list[Array]:
        # The first text is there twice, since `tp` cannot cut at the very start of what it is given.
        parts = [Ragged(text.phones, text.offsets) for text in [texts[0], *texts]]
        phones, offsets = joined(parts)
        word_ends = segment(texts[0]._replace(phones=phones, offsets=offsets))
        return np.split(word_ends, offsets_of([len(part.values) for part in parts]))[2:-1]

    return segment_each
