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
from learners.segmenters.segmenter import Segmentation, Segmenter


class TransitionalProbabilities(Segmenter):
    """Cuts where one phone predicts the next poorly: a baseline."""

    name = "tp"
    version = 1

    dependency: Literal["forward", "backward", "mi"] = Field("forward", description="How a transition is scored")
    cut: Literal["relative", "absolute"] = Field(
        "relative", description="Cut at local minima, or at and below the mean"
    )

    def cost(self, volume: float) -> Cost:
        return Cost(0.004 + 3e-7 * volume, 1.5 * volume)

    def segment(self, training: Speech, unseen: Speech | None, rng: np.random.Generator) -> Segmentation:
        boundary = len(training.is_vowel)
        table, mean = self._scores(_stream(training, boundary), boundary + 1)
        stream = _stream(unseen or training, boundary)
        scores = table[stream[:-1], stream[1:]]
        cuts = np.zeros(len(stream), bool)
        if self.cut == "absolute":
            cuts[:-1] = scores <= mean
        else:
            cuts[1:-2] = (scores[1:-1] < scores[:-2]) & (scores[1:-1] < scores[2:])
        return Segmentation(cuts[stream != boundary], {})

    def _scores(self, stream: Array, units: int) -> tuple[Array, float]:
        """Returns (units, units) scores, and their mean over the pairs that occur."""
        pairs, together = np.unique(stream[:-1] * units + stream[1:], return_counts=True)
        first, second = np.divmod(pairs, units)
        alone = np.bincount(stream)
        if self.dependency == "mi":
            seen = np.log(together / (alone[first] * alone[second]))
        elif self.dependency == "forward":
            seen = together / alone[first]
        else:
            seen = together / alone[second]
        table = np.full((units, units), -np.inf)
        table[first, second] = seen
        mean = seen.mean() if len(seen) else 0.0
        return table, mean


def _stream(speech: Speech, boundary: int) -> Array:
    return np.insert(speech.phones.astype(np.int64), speech.offsets[1:-1], boundary)
