"""What all segmenters share: checks, stored tables and scores."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from learners.contract import Fit, Learner, Metrics, Schema
from learners.data.items import Allomorphs
from learners.data.ragged import Array, Ragged
from learners.data.utterances import Phones, Speech, Utterances
from learners.errors import InputError, UtteranceError
from learners.lexicon import LEXICONS, lexicon_of
from learners.segmenters import scores
from learners.segmenters.edges import SPLIT_EDGES, split_edges

MAX_UTTERANCE_PHONES = 1_000
SEGMENTATIONS: Schema = {"utterance": int, "segmentation": list[Phones]}


class Segmentation(NamedTuple):
    word_ends: Array  # (P,) bool, true at each word's last phone
    diagnostics: Fit  # the segmenter's own tables, such as traces


class Segmenter(Learner):
    takes = Utterances
    item_kind = Allomorphs
    item_metrics: ClassVar[Mapping[str, str]] = scores.ITEM_METRICS
    sample_metrics: ClassVar[Mapping[str, str]] = scores.SAMPLE_METRICS
    tables: ClassVar[Mapping[str, Schema]] = {
        "segmentations": SEGMENTATIONS,
        "lexicons": LEXICONS,
        "split_edges": SPLIT_EDGES,
    }

    @property
    def needs_vowels(self) -> bool:
        return False

    def segment(self, training: Speech, unseen: Speech | None, rng: np.random.Generator) -> Segmentation:
        """Learns from `training`, then segments `unseen` without learning from it, or else `training`.

        The two share one alphabet, though `unseen` may have phones that `training` lacks.
        """
        raise NotImplementedError

    def check(self, corpus: Utterances) -> None:
        if self.needs_vowels and corpus.alphabet.vowels is None:
            raise InputError(
                f"{self.name} needs to know which phones are vowels, and the corpus does not say. "
                'Declare them, as in vowels = "a e i o u" under [data], or --vowels on the command line.'
            )
        lengths = np.diff(corpus.speech().offsets)
        if len(too_long := np.flatnonzero(lengths > MAX_UTTERANCE_PHONES)):
            raise UtteranceError(
                f"the utterance has {lengths[too_long[0]]:,} phones and a segmenter takes at most "
                f"{MAX_UTTERANCE_PHONES:,}. Split it into several lines.",
                int(too_long[0]),
            )

    def fit(self, sample: Utterances, rng: np.random.Generator) -> Fit:
        word_ends, diagnostics = self.segment(sample.speech(), None, rng)
        found = sample.cut(word_ends)
        segmentations = {"utterance": found.positions + 1, "segmentation": Ragged(found.words, found.offsets)}
        return {
            "segmentations": segmentations,
            "lexicons": lexicon_of(found),
            "split_edges": split_edges(sample, found),
            **diagnostics,
        }

    def apply(self, sample: Utterances, fit: Fit) -> Utterances:
        words, offsets = fit["segmentations"]["segmentation"]
        return Utterances(sample.alphabet, words, offsets, sample.positions)

    def measure(self, sample: Utterances, fit: Fit) -> Metrics:
        return scores.word_scores(sample, self.apply(sample, fit))

    def measure_items(self, sample: Utterances, fit: Fit, items: Sequence[Allomorphs]) -> list[Metrics]:
        found = self.apply(sample, fit)
        return [scores.affix_scores(sample, found, item.read(sample.alphabet)) for item in items]
