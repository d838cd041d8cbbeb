"""One segmentation of a corpus, outside any sweep."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from learners.data.utterances import Utterances
from learners.errors import InputError
from learners.segmenters.scores import Scores, word_scores
from learners.segmenters.segmenter import Segmenter
from learners.segmenters.units import cut_at
from storage.corpora.catalogue import load_with_training
from storage.corpora.corpus import Corpus
from storage.corpora.population import rows_in
from sweeps.models.model import Stage, asking
from sweeps.models.plugins import Finder
from sweeps.plan.checks import check_corpus
from sweeps.plan.rehearsal import Rehearsal, check_keys_are_used
from sweeps.spec.inputs.shelf import Shelf
from sweeps.spec.inputs.tables import DataTable
from sweeps.spec.inputs.variants import Variant, variants_of, variants_with
from sweeps.spec.learner_table import read_grid
from sweeps.validation import check_plain


def segmenter_of(table: dict[str, Any]) -> Stage:
    """Reads a table such as those of [[learners]]."""
    check_plain(table)
    grid = read_grid(table, Finder(Path()))
    if grid.point_count > 1:
        raise InputError("Give each parameter one value. For several, run a sweep.")
    (model,) = grid.models()
    if not issubclass(model.learner, Segmenter):
        raise InputError(f"{model.learner.name} is no segmenter. Choose one of `sweeps list`, such as puddle.")
    if len(model.stages) > 1:
        raise InputError("A segmenter runs alone here. For one with a front end, run a sweep.")
    return model.stages[0]


def corpora_to_segment(table: DataTable, name: str, training_name: str | None) -> tuple[Variant, Corpus, Corpus | None]:
    """The variant to hear, the corpus to segment and any other to learn from.

    Those two are heard as one, so that they get the same syllables and the same noise.
    """
    data, shelf = table.data, Shelf(Path())
    if any(data.held_out):
        raise InputError("held_out is for sweeps. Here, give the text to learn from as --train.")
    if not training_name:
        variant, *others = variants_of([table], shelf)
        if others:
            raise InputError("Give one child. For each of them, run a sweep.")
        return variant, variant.corpus, None
    if data.child:
        raise InputError("child cannot apply with --train. Give each child's files as a corpus.")
    corpus, training = load_with_training(name, training_name, Path(), data.readings[0])
    first, second = (replace(_utterances_of(each), **each.marks) for each in (training, corpus))
    alphabet = first.alphabet.joined(second.alphabet)
    both = first.recoded(alphabet).followed_by(second.recoded(alphabet))
    (variant,) = variants_with(table, corpus.with_data(both), {}, shelf)
    return variant, corpus, training


def _utterances_of(corpus: Corpus) -> Utterances:
    if not isinstance(corpus.data, Utterances):
        raise InputError(f"{corpus.name} has measurements and no utterances. Give a transcript.")
    return corpus.data


def segmented_lines(
    stage: Stage, variant: Variant, corpus: Corpus, training: Corpus | None, seed: int
) -> tuple[list[str], Scores]:
    """The lines of a plain text keep their places, empty or skipped ones included."""
    check_keys_are_used([variant], [stage.learner])
    gold = Rehearsal(seed).hear(variant, variant.transforms_for(stage.learner)).data
    parts, shown = [gold], gold
    if training:
        if not issubclass(stage.learner, Segmenter) or not stage.learner._segments_unseen():
            raise InputError(f"{stage.learner.name} segments only what it learns from. Put both corpora in one file.")
        count = len(training.example)
        heard, gold = (gold.take(np.flatnonzero(side)) for side in (gold.positions < count, gold.positions >= count))
        heard = replace(heard, has_words=_utterances_of(training).has_words)
        parts = [heard, gold := replace(gold, positions=gold.positions - count)]
        check_corpus(stage, training, heard)
        # Only a learner that divides words needs them in the text that it does not learn from.
        shown = gold if stage.learner.front_end else replace(gold, has_words=True)
    check_corpus(stage, corpus, shown)
    speech = stage.ask("_speech_of", parts)
    segmentation = stage.ask("segment", speech[0], speech[1] if training else None, np.random.default_rng(seed))
    with asking(stage.code):
        (found,) = cut_at([gold], segmentation[0])
    texts = [" ".join(map("".join, words)) for words in found.spelt()]
    if corpus.line_count and corpus.lines is not None:
        by_line = dict(zip(corpus.lines[rows_in(_utterances_of(corpus), found)].tolist(), texts, strict=True))
        texts = [by_line.get(line, "") for line in range(1, corpus.line_count + 1)]
    return texts, word_scores(gold, found)
