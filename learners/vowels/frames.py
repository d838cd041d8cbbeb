"""The prior on a lexical item's frame: its consonants, and the places of its vowels.

Without phonotactics it is that of Feldman et al. (2013): a geometric length, a fixed share of consonants, and a Chinese
restaurant over those. With them, each symbol depends on the one before, over consonants, the vowel slot and the edge:

    p(b | a) = (N_ab + α·base(b | a)) / (N_a + α)

The base has the paper's length and share, and makes all consonants of the corpus equally likely. Under either prior a
frame is a series of draws, each of an outcome in a context, whose counts are over the lexicon's items.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, pairwise, starmap
from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array, offsets_of
from learners.data.sounds import VOWEL_SLOT, Frame
from learners.kernels.compiler import inlined, subroutine

EDGE = None
CONSONANT_SHARE, STOP_CHANCE, CONCENTRATION = 0.62, 0.5, 10.0
DRAW = np.dtype([(name, np.int64) for name in ("outcome", "context", "earlier_outcomes", "earlier_contexts")])
"""Two counters, and how often each came before in the frame."""
COUNTER = np.dtype([("pseudo_count", np.float64), ("is_context", np.bool_)])

Symbol = str | None


class FramePrior(NamedTuple):
    """Counters are numbered in order of first use, so further frames change none of the numbers."""

    draws: Array  # DRAW records
    offsets: Array  # (frames + 1,) into the draws
    fixed: Array  # (frames,) the factor of each one's probability that is not learned
    counters: Array  # COUNTER records
    alpha: float  # the weight of an outcome with neither count nor pseudo-count


NO_FRAMES = FramePrior(np.zeros(0, DRAW), np.zeros(1, np.int64), np.zeros(0), np.zeros(0, COUNTER), 1.0)


class FrameModel(NamedTuple):
    phonotactics: bool
    alpha: float
    g: float
    consonant_share: float
    corpus_frames: Sequence[Frame]  # heard or not

    def consonants(self) -> list[str]:
        return sorted(set().union(*self.corpus_frames) - {VOWEL_SLOT})

    def share(self) -> float:
        """Of a word's slots that hold a consonant."""
        return self.consonant_share if any(map(any, self.corpus_frames)) else 0.0

    def base(self, before: Symbol, symbol: Symbol, share: float, consonant_count: int) -> float:
        stop = 0 if before is EDGE else self.g  # no word is empty
        if symbol is EDGE:
            return stop
        return (1 - stop) * (1 - share if symbol == VOWEL_SLOT else share / consonant_count)

    def prior(self, frames: Sequence[Frame]) -> FramePrior:
        share, consonant_count = self.share(), len(self.consonants()) if self.phonotactics else 0
        counters: list[tuple[float, bool]] = []

        @cache
        def counter_of_context(before: Symbol) -> int:
            counters.append((self.alpha, True))
            return len(counters) - 1

        @cache
        def counters_of(before: Symbol, symbol: Symbol) -> tuple[int, int]:
            context = counter_of_context(before)
            base = self.base(before, symbol, share, consonant_count) if self.phonotactics else 0
            counters.append((self.alpha * base, False))
            return len(counters) - 1, context

        draws = [list(starmap(counters_of, self._draws(frame))) for frame in frames]
        offsets = offsets_of([len(each) for each in draws])
        fixed = np.ones(len(frames))
        if not self.phonotactics:
            lengths, consonants = np.fromiter(map(len, frames), int), np.diff(offsets)
            fixed = self.g * (1 - self.g) ** (lengths - 1) * share**consonants * (1 - share) ** (lengths - consonants)
        records = _draw_records(np.fromiter(chain(*chain(*draws)), np.int64), offsets)
        return FramePrior(records, offsets, fixed, np.array(counters, COUNTER), self.alpha)

    def _draws(self, frame: Frame) -> Iterator[tuple[Symbol, Symbol]]:
        """Each as its context and its symbol."""
        if self.phonotactics:
            return pairwise((EDGE, *frame, EDGE))
        return ((EDGE, sound) for sound in frame if sound != VOWEL_SLOT)


def _draw_records(counters: Array, offsets: Array) -> Array:
    """`counters` has the outcome and the context of each draw in turn."""
    frames = np.arange(len(offsets) - 1).repeat(2 * np.diff(offsets))
    keys = frames * len(counters) + counters
    order = np.argsort(keys, kind="stable")
    earlier = np.empty_like(counters)
    earlier[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return np.hstack([counters.reshape(-1, 2), earlier.reshape(-1, 2)]).ravel().view(DRAW)


@inlined
def frame_probability(prior: FramePrior, counts: Array, frame: int) -> float:
    """Returns the probability that a new item has this frame."""
    numerator, denominator = prior.fixed[frame], 1.0
    for draw in prior.draws[prior.offsets[frame] : prior.offsets[frame + 1]]:
        weight = counts[draw.outcome] + draw.earlier_outcomes + prior.counters[draw.outcome].pseudo_count
        numerator *= weight or prior.alpha
        denominator *= counts[draw.context] + prior.alpha + draw.earlier_contexts
        if denominator > 1e100 or numerator < 1e-100:
            numerator, denominator = numerator / denominator, 1.0
    return numerator / denominator


@inlined
def count_frame(prior: FramePrior, counts: Array, frame: int, change: int) -> None:
    for draw in prior.draws[prior.offsets[frame] : prior.offsets[frame + 1]]:
        counts[draw.outcome] += change
        counts[draw.context] += change


@subroutine
def log_draws(prior: FramePrior, counts: Array) -> float:
    """Returns the log probability of all that has been counted, without the frames' fixed factors."""
    total = 0.0
    for number, counter in enumerate(prior.counters):
        if counts[number]:
            term = math.log(counter.pseudo_count or prior.alpha)
            term += math.lgamma(counts[number] + counter.pseudo_count) - math.lgamma(1 + counter.pseudo_count)
            total += -term if counter.is_context else term
    return total
