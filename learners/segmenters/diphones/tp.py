"""Transitional probabilities (Saffran, Aslin & Newport 1996), in the variants that wordseg offers.

The utterances form one stream, with a boundary unit between them. A transition from x to y scores
c(xy)/c(x) forward, c(xy)/c(y) backward, or log(c(xy)/(c(x)·c(y))), and words end at the weak ones.
"""

from typing import Literal

import numpy as np
from pydantic import Field

from learners.contract import Cost
from learners.data.ragged import Array
from learners.data.utterances import Speech
from learners.segmenters.diphones.pairs import Pairs
from learners.segmenters.segmenter import Segmentation, Segmenter


class TransitionalProbabilities(Segmenter):
    """Cuts where one phone predicts the next poorly: a baseline."""

    name = "tp"
    version = 2

    dependency: Literal["forward", "backward", "mi"] = Field("forward", description="How a transition is scored")
    cut: Literal["relative", "absolute"] = Field(
        "relative", description="Cut at local minima, or at and below the mean"
    )

    def cost(self, volume: float) -> Cost:
        return Cost(0.004 + 3e-7 * volume, 1.5 * volume)

    def segment(self, training: Speech, unseen: Speech | None, rng: np.random.Generator) -> Segmentation:
        boundary = len(training.is_vowel)
        heard = _stream(training, boundary)
        stream = _stream(unseen, boundary) if unseen else heard
        pairs = Pairs.of(np.concatenate([heard, stream]) if unseen else heard, boundary + 1)
        by_pair, mean = self._scores(heard, pairs)
        scores = by_pair[pairs.ids[len(pairs.ids) - len(stream) + 1 :]]
        cuts = np.zeros(len(stream), bool)
        if self.cut == "absolute":
            cuts[:-1] = scores <= mean
        else:
            cuts[1:-2] = (scores[1:-1] < scores[:-2]) & (scores[1:-1] < scores[2:])
        return Segmentation(cuts[stream != boundary], {})

    def _scores(self, heard: Array, pairs: Pairs) -> tuple[Array, float]:
        """Returns the score of each pair, and their mean over those that were heard."""
        counts = np.bincount(pairs.ids[: len(heard) - 1], minlength=len(pairs.first))
        known = np.flatnonzero(counts)
        known = known[np.lexsort((pairs.second[known], pairs.first[known]))]  # the mean's last digit decides ties
        together, first, second, alone = counts[known], pairs.first[known], pairs.second[known], np.bincount(heard)
        if self.dependency == "mi":
            seen = np.log(together / (alone[first] * alone[second]))
        elif self.dependency == "forward":
            seen = together / alone[first]
        else:
            seen = together / alone[second]
        scores = np.full(len(counts), -np.inf)
        scores[known] = seen
        return scores, seen.mean() if len(seen) else 0.0


def _stream(speech: Speech, boundary: int) -> Array:
    return np.insert(speech.phones.astype(np.int64), speech.offsets[1:-1], boundary)
