"""What all segmenters share: checks, stored tables and scores."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np

from learners.contract import Fit, Learner, Metrics, Schema, gives_no_tableaux
from learners.data.items import Allomorphs
from learners.data.ragged import Array, Ragged
from learners.data.utterances import Phones, Speech, Utterances
from learners.errors import InputError, UtteranceError
from learners.lexicon import LEXICONS, lexicon_of
from learners.sampler import Sampler, run_chains
from learners.segmenters import scores
from learners.segmenters.edges import SPLIT_EDGES, split_edges

MAX_UTTERANCE_PHONES = 1_000
SEGMENTATIONS: Schema = {"utterance": int, "segmentation": list[Phones]}


class Segmentation(NamedTuple):
    word_ends: Array  # (P,) bool, true at each word's last phone
    diagnostics: Fit  # the segmenter's own tables, such as traces


class Segmenter(Learner):
    """The base of a learner that finds words in speech."""

    version = 0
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
        if not isinstance(self, Sampler):
            raise NotImplementedError("write a method segment(self, training, unseen, rng)")
        check_nothing_unseen(self, unseen)
        return run_chains(self, type(self).prepare(self, training), rng)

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
        return self._fit_from_answer(sample, type(self).segment(self, sample.speech(), None, rng))

    def _part_to_learn_from(self, sample: Utterances) -> Speech:
        return sample.speech()

    def _fit_from_answer(self, sample: Utterances, answer: Segmentation) -> Fit:
        word_ends, diagnostics = answer
        found = cut_at(sample, word_ends)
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

    def corpus_for_next(self, corpus: Utterances) -> Utterances:
        return replace(corpus, has_words=True)

    @gives_no_tableaux
    def measure(self, sample: Utterances, fit: Fit) -> Metrics:
        return scores.word_scores(sample, type(self).apply(self, sample, fit))

    @gives_no_tableaux
    def measure_items(self, sample: Utterances, fit: Fit, items: Sequence[Allomorphs]) -> list[Metrics]:
        found = type(self).apply(self, sample, fit)
        return [scores.affix_scores(sample, found, item.read(sample.alphabet)) for item in items]


def check_nothing_unseen(segmenter: Segmenter, unseen: Speech | None) -> None:
    if unseen:
        raise InputError(f"{segmenter.name} segments only what it learns from. Put both corpora in one file.")


def cut_at(utterances: Utterances, word_ends: Array) -> Utterances:
    """The utterances with the words that a segmenter found, once its answer has been checked."""
    word_ends = np.asarray(word_ends)
    is_binary = word_ends.dtype == bool or np.isin(word_ends, (0, 1)).all()
    if word_ends.shape != (utterances.volume,) or not is_binary:
        raise ValueError(f"word_ends must be true or false for each of the {utterances.volume:,} phones")
    return utterances.cut(word_ends.astype(bool))
