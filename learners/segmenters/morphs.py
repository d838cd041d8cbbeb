"""Morfessor Baseline, through its package. It divides words, and its morphs are scored as a segmenter's words are."""

import random
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from statistics import fmean
from types import FunctionType
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from learners.contract import Cost, Fit, Metrics, gives_no_tableaux
from learners.data.items import Affix, Allomorphs
from learners.data.ragged import Array, Ragged
from learners.data.utterances import Speech, Utterances
from learners.kernels.trie import string_ids
from learners.segmenters.scores import are_found
from learners.segmenters.segmenter import TRAINED, Segmentation, Segmenter
from learners.segmenters.units import words_of

OWN_VERSION = 1


class _VersionWithPackage:
    """A learner's version that changes with the package's. It is looked up late, so that commands start quickly."""

    def __get__(self, instance: object, owner: type) -> int:
        return zlib.crc32(f"{OWN_VERSION} {_package_version()}".encode())


@cache
def _package_version() -> str:
    from importlib.metadata import version

    return version("morfessor")


class Morfessor(Segmenter):
    """Divides words into the morphs that describe them most briefly (Creutz & Lagus 2002)."""

    name = "morfessor"
    version: ClassVar[Any] = _VersionWithPackage()
    stochastic = True
    front_end = "words"
    item_metrics: ClassVar[Mapping[str, str]] = {
        "score": "Share of the word types with the affix's phones at that edge in which it is a morph",
        **Segmenter.item_metrics,
    }
    _measures_fresh_fits: ClassVar[bool] = True

    words: Literal["gold"] = Field("gold", description="Where words come from: gold, or a segmenter")
    count: Literal["types", "tokens"] = Field("types", description="Count each word once, or by frequency")
    corpus_weight: float = Field(
        1.0, gt=0, le=1e6, description="Weight of the words' code against the lexicon's; more gives longer morphs"
    )

    def _advice_without_words(self) -> str | None:
        return 'morfessor divides words. Give a segmenter, as in words = "puddle", in a sweep'

    def cost(self, volume: float) -> Cost:
        return Cost(0.004 + 2e-4 * volume**0.8, 1.5 * volume)

    def segment(self, training: Speech, unseen: Speech | None, rng: np.random.Generator) -> Segmentation:
        word_ends, diagnostics = self._segment_both(training, unseen, rng)
        return Segmentation(word_ends[len(training.phones) :] if unseen else word_ends, diagnostics)

    def _segment_both(self, training: Speech, unseen: Speech | None, rng: np.random.Generator) -> Segmentation:
        tokens = _spelt(training)
        counts = Counter(tokens)
        model = _trained(counts if self.count == "tokens" else dict.fromkeys(counts, 1), self.corpus_weight, rng)

        def divide(tokens: list[str]) -> Array:
            morphs = {
                word: model.segment(word) if word in counts else model.viterbi_segment(word)[0] for word in {*tokens}
            }
            ends = np.cumsum([len(morph) for word in tokens for morph in morphs[word]])
            word_ends = np.zeros(ends[-1], bool)
            word_ends[ends - 1] = True
            return word_ends

        word_ends = divide(tokens + _spelt(unseen) if unseen else tokens)
        return Segmentation(word_ends, {TRAINED: lambda texts: [divide(_spelt(text)) for text in texts]})

    @gives_no_tableaux
    def measure_items(self, sample: Utterances, fit: Fit, items: Sequence[Allomorphs]) -> list[Metrics]:
        found = self.apply(sample, fit)
        _, types = np.unique(string_ids(sample.words), return_index=True)
        return [
            {"score": fmean(_share_split(sample.words, types, found, each) for each in item.read(sample.alphabet))}
            | dict(scores)
            for item, scores in zip(items, super().measure_items(sample, fit, items), strict=True)
        ]


def _spelt(speech: Speech) -> list[str]:
    """The words, with a character for each unit."""
    text = "".join(map(chr, speech.phones.tolist()))
    return [text[start:end] for start, end in pairwise(words_of(speech).offsets.tolist())]


def _trained(counts: Mapping[str, int], corpus_weight: float, rng: np.random.Generator) -> Any:
    from morfessor import baseline

    model = baseline.BaselineModel(corpusweight=corpus_weight)
    model.load_data((count, word) for word, count in counts.items())
    # The package shuffles with the global generator, which threads share, and prints a progress bar. So this fit runs
    # its method with names of its own for those two.
    method = baseline.BaselineModel.train_batch
    names = vars(baseline) | {"random": random.Random(int(rng.integers(2**63))), "_progress": iter}
    FunctionType(method.__code__, names, argdefs=method.__defaults__)(model)
    return model


def _share_split(words: Ragged, types: Array, found: Utterances, affix: Affix) -> float:
    length = len(affix.phones)
    longer = types[words.lengths[types] > length]
    starts = words.offsets[longer + 1] - length if affix.is_suffix else words.offsets[longer]
    starts = starts[(words.values[starts[:, None] + np.arange(length)] == affix.phones).all(axis=1)]
    return float(are_found(starts, starts + length, found).mean()) if len(starts) else 0.0
