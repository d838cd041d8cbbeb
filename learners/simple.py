"""Two short ways to write a learner, in plain Python lists."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain, pairwise
from statistics import fmean
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from learners.contract import Fit, Learner, Metrics, Schema, gives_no_tableaux
from learners.data.items import Allomorphs
from learners.data.utterances import Speech, Utterances
from learners.lexicon import LEXICONS, check_has_words, lexicon_of
from learners.segmenters.segmenter import Segmentation, Segmenter

Word = tuple[str, ...]


class AffixScorer(Learner):
    """Scores each affix from the words of a sample, gold or found by a segmenter."""

    version = 0
    takes = Utterances
    item_kind = Allomorphs
    front_end = "words"
    _ignored_keys: ClassVar[tuple[str, ...]] = ("unit",)
    item_metrics: ClassVar[Mapping[str, str]] = {"score": "How well the affix is known"}
    tables: ClassVar[Mapping[str, Schema]] = {"lexicons": LEXICONS}

    words: Literal["gold"] = Field("gold", description="Where words come from: gold, or a segmenter")

    def score(self, words: Counter[Word], affix: Word, is_suffix: bool) -> float:
        """`words` has the frequency of each word. Words and the affix are tuples of phones."""
        raise NotImplementedError("write a method score(self, words, affix, is_suffix)")

    def check(self, corpus: Utterances) -> None:
        check_has_words(corpus)

    def fit(self, sample: Utterances, rng: np.random.Generator) -> Fit:
        return {"lexicons": lexicon_of(sample)}

    @gives_no_tableaux
    def measure_items(self, sample: Utterances, fit: Fit, items: Sequence[Allomorphs]) -> list[Metrics]:
        words, symbols = Counter(chain.from_iterable(sample.spelt())), sample.alphabet.symbols
        metrics: list[Metrics] = []
        for item in items:
            scores = [
                self.score(words.copy(), tuple(symbols[phone] for phone in affix.phones), affix.is_suffix)
                for affix in item.read(sample.alphabet)
            ]
            metrics.append({"score": fmean(scores)})
        return metrics


class WordFinder(Segmenter):
    """Splits utterances into words."""

    version = 0
    stochastic = True

    def find_words(self, utterances: list[Word], rng: np.random.Generator) -> Sequence[Sequence[Sequence[str]]]:
        """Returns the words of each utterance. An utterance is a tuple of phones."""
        raise NotImplementedError("write a method find_words(self, utterances, rng)")

    @classmethod
    def _segments_unseen(cls) -> bool:
        return cls.segment is not WordFinder.segment

    def segment(self, training: Speech, unseen: Speech | None, rng: np.random.Generator) -> Segmentation:
        phones = np.array(training.symbols, object)[training.phones].tolist()
        utterances = [tuple(phones[start:end]) for start, end in pairwise(training.offsets.tolist())]
        found = list(self.find_words(list(utterances), rng))
        if [tuple(chain.from_iterable(words)) for words in found] != utterances:
            raise ValueError("find_words must return a list of words for each utterance, with exactly its phones")
        word_ends = np.zeros(len(phones), bool)
        word_ends[[end - 1 for end in accumulate(len(word) for words in found for word in words)]] = True
        return Segmentation(word_ends, {})
