"""What is asked of the learners before any work starts."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

from learners.contract import Cost, Learner
from learners.data.items import Item
from learners.errors import InputError, UtteranceError
from learners.sampler import Sampler
from learners.segmenters.segmenter import Segmenter
from storage.corpora.corpus import Corpus
from sweeps.models.model import Model, Stage, asking
from sweeps.validation import located, one_of

MAX_CHAINS = 1_000
MAX_ITERATIONS = 10**12
SHARE_OF_PASSES_DECODED = 0.1  # only those go through the held-out text


def check_names(stages: Iterable[Stage]) -> None:
    """Settings tell learners apart by their names alone."""
    first: dict[str, Stage] = {}
    for stage in stages:
        other = first.setdefault(stage.learner.name, stage)
        if other.learner is not stage.learner:
            one, two = (each.code.source.path if each.code else "the built-in one" for each in (other, stage))
            raise InputError(f'two different learners are named "{stage.learner.name}": {one} and {two}. Rename one.')


def check_suits(model: Model, corpus: Corpus, shown: Any, items: Mapping[str, Item]) -> None:
    """`shown` is the corpus's data as its transforms leave it."""
    for label, item in items.items():
        if not isinstance(item, model.learner.item_kind):
            raise InputError(f'[items]: "{label}" is not a kind of item that {model.learner.name} learns. Remove it.')
    for stage in model.stages:
        _check_counts(stage)
        check_corpus(stage, corpus, shown)
        if stage is not model.stages[-1]:
            shown = stage.ask("corpus_for_next", shown)
    with located(f"[items] on {corpus.name}"):
        model.stages[-1].ask("check_items", shown, list(items.values()))


def _check_counts(stage: Stage) -> None:
    if issubclass(stage.learner, Sampler):
        for name, most in (("iterations", MAX_ITERATIONS), ("chains", MAX_CHAINS)):
            if not 1 <= (stage.values.get(name, 1) or 0) <= most:
                raise InputError(f"{stage.learner.name}: {name}: give a whole number from 1 to {most:,}.")


def check_corpus(stage: Stage, corpus: Corpus, shown: Any) -> None:
    """`shown` is the corpus's data as it will reach this stage."""
    if not issubclass(type(shown), stage.learner.takes):
        raise InputError(f"{stage.learner.name} cannot learn from {corpus.name}. `sweeps list` shows what each takes.")
    try:
        stage.ask("check", shown)
    except UtteranceError as error:
        row = int(corpus.example.positions.searchsorted(shown.positions[error.utterance]))
        raise InputError(f"{corpus.name}, {corpus.place(row)}: {error}") from error
    except InputError as error:
        raise InputError(f"{corpus.name}: {error}") from error


def costs_of(stage: Stage, corpus: Corpus, sizes: Sequence[int], held_out_count: int) -> list[Cost]:
    volume_each = corpus.example.volume / len(corpus.example)
    if issubclass(stage.learner, Segmenter):
        share = SHARE_OF_PASSES_DECODED if issubclass(stage.learner, Sampler) else 1
        sizes = [size + round(share * held_out_count) for size in sizes]
    with asking(stage.code):
        costs = [stage.learner.cost(stage.instance, size * volume_each) for size in sizes]
    if stage.code is None:
        return costs
    for cost in costs:
        if not (isinstance(cost, Cost) and all(isinstance(part, Real) and 0 <= part < 1e100 for part in cost)):
            raise InputError(
                f"{stage.learner.name}: cost must return Cost(seconds, bytes) of two finite numbers from 0 up, "
                f"not {cost!r:.80}."
            )
    return [Cost(*map(float, cost)) for cost in costs]


def metric_of(learner: type[Learner], chosen: Sequence[str]) -> str | None:
    """The first of those chosen that the learner has, or by default its main one."""
    if not (chosen and learner.item_metrics):
        return next(iter(learner.item_metrics), None)
    own = {name.lower() for name in learner.item_metrics}
    with located(f"[expect]: metric, for {learner.name}"):
        return one_of(next((name for name in chosen if name.lower() in own), chosen[0]), learner.item_metrics)
