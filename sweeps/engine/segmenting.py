"""One segmentation of a corpus, outside any sweep."""

from pathlib import Path
from typing import Any

import numpy as np

from learners.data.utterances import Utterances
from learners.errors import InputError
from learners.segmenters.scores import Scores, word_scores
from learners.segmenters.segmenter import Segmenter
from storage.corpora.corpus import Corpus
from sweeps.models.plugins import SourceFile, describe_error, file_of
from sweeps.plan.plan import check_corpus
from sweeps.spec.grid import read_grid


def segmenter_of(table: dict[str, Any]) -> Segmenter:
    """From a table such as those of [[learners]]."""
    grid = read_grid(table, lambda name: SourceFile.read(Path(name)))
    if grid.point_count > 1:
        raise InputError("Give each parameter one value. For several, run a sweep.")
    if not isinstance(learner := grid.models()[0].learner, Segmenter):
        raise InputError(f"{learner.name} is no segmenter. Choose jpsd, puddle, adaptor or tp.")
    return learner


def segmented_lines(learner: Segmenter, corpus: Corpus, training: Corpus | None, seed: int) -> tuple[list[str], Scores]:
    """The lines of a plain text keep their places, empty or skipped ones included."""
    check_corpus(learner, training or corpus)
    gold, heard = corpus.data, (training or corpus).data
    if not (isinstance(gold, Utterances) and isinstance(heard, Utterances)):
        raise InputError(f"{corpus.name} has measurements and no utterances. Give a transcript.")
    if training:
        alphabet = heard.alphabet.joined(gold.alphabet)
        gold, heard = gold.recoded(alphabet), heard.recoded(alphabet)
        check_corpus(learner, Corpus(corpus.name, corpus.credit, gold, corpus.lines, account=corpus.account))
    try:
        word_ends, _ = learner.segment(heard.speech(), gold.speech() if training else None, np.random.default_rng(seed))
    except Exception as error:
        if isinstance(error, InputError) or not file_of(learner):
            raise
        raise InputError(f"{describe_error(error, file_of(learner))}. Correct it there.") from error
    found = gold.cut(word_ends)
    texts = [" ".join(map("".join, words)) for words in found.spelt()]
    if corpus.line_count and corpus.lines is not None:
        by_line = dict(zip(corpus.lines.tolist(), texts, strict=True))
        texts = [by_line.get(line, "") for line in range(1, corpus.line_count + 1)]
    return texts, word_scores(gold, found)
