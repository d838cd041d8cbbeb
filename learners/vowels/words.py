"""Scores for a clustering of word tokens, and the paper's baseline for them."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from learners.contract import Cost, Fit, Learner, Metrics
from learners.data.items import Contrast
from learners.data.ragged import Array
from learners.data.sounds import Sounds
from learners.errors import InputError
from learners.vowels.scores import Scores, agreement

_APART = {
    "words_found": "Lexical items found",
    "word_f": "F of pairs of word tokens that share an item",
    "word_vi": "Variation of information from the gold words, in bits",
    "word_rand": "Adjusted Rand index against the gold words",
}
WORD_METRICS = _APART | {f"{name}_merged": f"{meaning}, with homophones merged" for name, meaning in _APART.items()}


def check_has_words(corpus: Sounds) -> None:
    if not corpus.spellings:
        raise InputError("this learner needs words, and the corpus has single sounds. Use imm, or add a word column.")


def word_scores(sample: Sounds, apart: Array, merged: Array) -> Scores:
    """Gold words are forms, so true homophones are one word. Without gold vowels there is only a count."""
    unlabelled = np.concatenate([[0], np.cumsum(sample.labels < 0)])[sample.offsets]
    gold = np.where(np.diff(unlabelled) | (not sample.alphabet.symbols), -1, sample.forms(sample.labels))
    values = [value for found in (apart, merged) for value in (len(np.unique(found)), *agreement(gold, found))]
    return dict(zip(WORD_METRICS, values, strict=True))


class WordBaseline(Learner):
    """Takes words with the same consonants and length for one word: the baseline of Feldman et al. (2013)."""

    name = "word_baseline"
    version = 1
    takes = Sounds
    item_kind = Contrast
    sample_metrics: ClassVar[Mapping[str, str]] = WORD_METRICS

    def check(self, corpus: Sounds) -> None:
        check_has_words(corpus)

    def check_items(self, corpus: Sounds, items: Sequence[Contrast]) -> None:
        """It measures none."""

    def cost(self, volume: float) -> Cost:
        return Cost(0.002 + 1e-6 * volume, 0)

    def fit(self, sample: Sounds, rng: np.random.Generator) -> Fit:
        return {}

    def measure(self, sample: Sounds, fit: Fit) -> Metrics:
        return word_scores(sample, sample.frame_of, sample.frame_of)
