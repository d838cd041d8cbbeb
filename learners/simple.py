"""Three short ways to write a learner, in plain Python lists."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, chain, pairwise
from statistics import fmean
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from learners.contract import Fit, Learner, Metrics, Schema, Tableaux, gives_no_tableaux
from learners.data.items import Allomorphs
from learners.data.utterances import Speech, Utterances
from learners.errors import InputError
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
        return [{"score": fmean(scores)} for scores in _for_each_affix(self.score, sample, items)]


class AffixFeatures(AffixScorer):
    """Weighs features of each affix. One trial serves all values of the weights."""

    def features(self, words: Counter[Word], affix: Word, is_suffix: bool) -> Mapping[str, float] | None:
        """A number for each Weight's name, or None for a score of 0. The score is 1 / (1 + exp(Σ weight · feature))."""
        raise NotImplementedError("write a method features(self, words, affix, is_suffix)")

    def check(self, corpus: Utterances) -> None:
        if not type(self).weight_names():
            raise InputError(
                f"{type(self).name} has no Weight. Declare one for each feature, as in w_cue: Weight = -1."
            )
        super().check(corpus)

    def measure_items(self, sample: Utterances, fit: Fit, items: Sequence[Allomorphs]) -> list[Metrics]:
        by_item = _for_each_affix(self.features, sample, items)
        return [{"score": Tableaux([self._tableau(features) for features in own])} for own in by_item]

    def _tableau(self, features: Any) -> list[list[float]] | None:
        if features is None:
            return None
        names = type(self).weight_names()
        if not isinstance(features, Mapping) or set(features) != set(names):
            raise ValueError(f"features must return a dict with the keys {', '.join(names)}, not {features!r:.100}")
        return [[-float(features[name]) for name in names]]


def _for_each_affix(ask: Callable[..., Any], sample: Utterances, items: Sequence[Allomorphs]) -> list[list[Any]]:
    """The answers for the allomorphs of each item. Each gets its own copy of the words."""
    words, symbols = Counter(chain.from_iterable(sample.spelt())), sample.alphabet.symbols
    return [
        [
            ask(words.copy(), tuple(symbols[phone] for phone in affix.phones), affix.is_suffix)
            for affix in item.read(sample.alphabet)
        ]
        for item in items
    ]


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
