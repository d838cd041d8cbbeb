"""Scores for a clustering of word tokens, and the paper's baseline for them."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from learners.contract import Cost, Fit, Learner, Metrics
from learners.data.items import Contrast
from learners.data.ragged import Array, offsets_of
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


def gold_words(sample: Sounds) -> Array:
    """Returns (W,) ids of the words' forms, with −1 for a word that has an unlabelled vowel."""
    unlabelled_so_far = offsets_of(sample.labels < 0)
    has_unlabelled_vowel = np.diff(unlabelled_so_far[sample.offsets]) > 0
    is_unknown = has_unlabelled_vowel | (not sample.alphabet.symbols)
    return np.where(is_unknown, -1, sample.forms(sample.labels))


def word_scores(sample: Sounds, apart: Array, merged: Array) -> Scores:
    """Scores the lexical items of the word tokens, with homophones apart and merged.

    Gold words are forms, so true homophones are one word. Without gold vowels there is only a count.
    """
    gold = gold_words(sample)
    values: list[float | None] = []
    for found in (apart, merged):
        values.append(len(np.unique(found)))
        values.extend(agreement(gold, found))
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
        """Accepts any items, since this learner measures none."""

    def cost(self, volume: float) -> Cost:
        return Cost(0.002 + 1e-6 * volume, 0)

    def fit(self, sample: Sounds, rng: np.random.Generator) -> Fit:
        return {}

    def measure(self, sample: Sounds, fit: Fit) -> Metrics:
        return word_scores(sample, sample.frame_of, sample.frame_of)
