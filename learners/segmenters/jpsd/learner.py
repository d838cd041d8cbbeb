"""Fits the weights from zero and decodes by Viterbi.

The original's text was not available. The stop term and the damping are a reconstruction, chosen against
the scores that Breiss et al. (2025) publish.
"""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from pydantic import Field

from learners.contract import TRACES, Cost, Schema
from learners.convergence import trace_table
from learners.data.ragged import Array
from learners.data.utterances import Speech
from learners.segmenters.jpsd.candidates import candidates_of
from learners.segmenters.jpsd.objective import Objective, moved_weights
from learners.segmenters.jpsd.owlqn import minimise
from learners.segmenters.nonce import all_at_once
from learners.segmenters.segmenter import TRAINED, Segmentation, Segmenter

SHAPE_DAMPING = 0.3


class Jpsd(Segmenter):
    """A MaxEnt lexicon with a penalty on word length (Johnson, Pater, Staubs & Dupoux 2015)."""

    name = "jpsd"
    version = 2
    tables: ClassVar[Mapping[str, Schema]] = {**Segmenter.tables, "traces": TRACES}
    _measures_fresh_fits: ClassVar[bool] = True

    d: float = Field(1.55, ge=0, le=4, description="A word of n phones is penalised by n to this power")

    @property
    def needs_vowels(self) -> bool:
        return True

    def cost(self, volume: float) -> Cost:
        return Cost(0.03 + 4e-6 * volume, 1.5 * volume + 1_000)

    def segment(self, training: Speech, unseen: Speech | None, rng: np.random.Generator) -> Segmentation:
        word_ends, diagnostics = self._segment_both(training, unseen, rng)
        return Segmentation(word_ends[len(training.phones) :] if unseen else word_ends, diagnostics)

    def _segment_both(self, training: Speech, unseen: Speech | None, rng: np.random.Generator) -> Segmentation:
        candidates = candidates_of(training.followed_by(unseen), len(training.offsets) - 1)
        objective = Objective(candidates, self.d)
        is_word = np.arange(objective.size) < objective.word_count
        signs = np.where(is_word, 1, -1).astype(np.int8)
        signs[-1] = 0  # the stop term may have either sign
        damping = np.where(is_word, 1, SHAPE_DAMPING)
        weights, history = minimise(objective, signs, damping)

        def segment(text: Speech) -> Array:
            wider = candidates_of(training.followed_by(text), len(training.offsets) - 1)
            moved = moved_weights(weights, candidates, wider, len(training.phones))
            return Objective(wider, self.d).word_ends(moved)[len(training.phones) :]

        traces = trace_table({"objective": np.array([history])})
        return Segmentation(objective.word_ends(weights), {"traces": traces, TRAINED: all_at_once(segment)})
