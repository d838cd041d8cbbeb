"""One segmentation of a corpus, outside any sweep."""

from pathlib import Path
from typing import Any

import numpy as np

from learners.data.utterances import Utterances
from learners.errors import InputError
from learners.segmenters.scores import Scores, word_scores
from learners.segmenters.segmenter import Segmenter, cut_at
from storage.corpora.corpus import Corpus
from sweeps.models.model import Stage, asking
from sweeps.models.plugins import Finder
from sweeps.plan.checks import check_corpus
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
        raise InputError(f"{model.learner.name} is no segmenter. Choose jpsd, puddle, adaptor or tp.")
    if len(model.stages) > 1:
        raise InputError("A segmenter runs alone here. For one with a front end, run a sweep.")
    return model.stages[0]


def segmented_lines(stage: Stage, corpus: Corpus, training: Corpus | None, seed: int) -> tuple[list[str], Scores]:
    """The lines of a plain text keep their places, empty or skipped ones included."""
    check_corpus(stage, training or corpus, (training or corpus).example)
    gold, heard = corpus.data, (training or corpus).data
    if not (isinstance(gold, Utterances) and isinstance(heard, Utterances)):
        raise InputError(f"{corpus.name} has measurements and no utterances. Give a transcript.")
    if training:
        alphabet = heard.alphabet.joined(gold.alphabet)
        gold, heard = gold.recoded(alphabet), heard.recoded(alphabet)
        check_corpus(stage, corpus, gold)
    unseen = gold.speech() if training else None
    segmentation = stage.ask("segment", heard.speech(), unseen, np.random.default_rng(seed))
    with asking(stage.code):
        found = cut_at(gold, segmentation[0])
    texts = [" ".join(map("".join, words)) for words in found.spelt()]
    if corpus.line_count and corpus.lines is not None:
        by_line = dict(zip(corpus.lines.tolist(), texts, strict=True))
        texts = [by_line.get(line, "") for line in range(1, corpus.line_count + 1)]
    return texts, word_scores(gold, found)
