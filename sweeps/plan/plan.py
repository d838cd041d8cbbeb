"""Expands a spec into settings and trials. Bad input stops here, before anything starts."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from learners.contract import Cost, Learner
from learners.data.items import Item
from learners.data.ragged import Array
from learners.errors import InputError, UtteranceError
from storage.corpora.corpus import Corpus
from storage.corpora.sampling import Replicate, Sample, Size, replicate_count, samples_of, sizes_of
from storage.keys import combine, key_of
from storage.store.schemas import OFF_DESIGN
from sweeps.models.model import Model
from sweeps.models.vetting import check_compatible
from sweeps.orders.onsets import Criteria
from sweeps.spec.axes import MAX_SETTINGS
from sweeps.spec.grid import Points
from sweeps.spec.spec import Spec
from sweeps.validation import located, one_of

MAX_TRIALS = 2_000_000
ANALYSIS_VERSION = 1


class Trial(NamedTuple):
    key: int
    model: Model
    sample: Sample
    front_end: int | None  # the trial whose fit it reads
    cost: Cost


@dataclass(frozen=True, eq=False)
class FitSetting:
    """The settings that differ only in their weights, and so share their trials."""

    model: Model
    corpus: Corpus
    scheme: str
    seed: int
    weights: Array  # (settings, weights)
    design_rows: Array  # (settings,)
    samples: list[Replicate]
    stages: list[Array]  # for each stage of the model, the key of the trial on each sample
    metric: str | None
    criteria: Criteria

    @property
    def trials(self) -> Array:
        return self.stages[-1]

    @cached_property
    def sizes(self) -> list[int]:
        return sorted({replicate.size.size for replicate in self.samples})

    @cached_property
    def columns(self) -> dict[str, Any]:
        data = {"corpus": self.corpus.name, "talkers": self.corpus.talkers, "scheme": self.scheme, "seed": self.seed}
        return {"learner": self.model.learner.name} | data | self.model.parameters

    @cached_property
    def key(self) -> int:
        return key_of(self.columns)

    def setting_keys(self) -> Array:
        return with_weights(self.key, self.weights)

    def point_keys(self) -> Array:
        return with_weights(key_of(self.columns | {"seed": None}), self.weights)

    @cached_property
    def analysis_keys(self) -> Array:
        basis = key_of(ANALYSIS_VERSION, self.trials, self.sizes, self.metric, self.criteria.key)
        return with_weights(basis, self.weights)


def with_weights(key: int, weights: Array) -> Array:
    keys = np.full(len(weights), key, np.uint64)
    for column in weights.T:
        keys = combine(keys, column.view(np.uint64))
    return keys


@dataclass
class Plan:
    spec: Spec
    fit_settings: list[FitSetting] = field(default_factory=list)
    trials: dict[int, Trial] = field(default_factory=dict)

    @property
    def setting_count(self) -> int:
        return sum(len(fit_setting.weights) for fit_setting in self.fit_settings)

    @cached_property
    def items(self) -> dict[int, Item]:
        return {key_of(item): item for item in self.spec.items.values()}

    @cached_property
    def learners(self) -> list[type[Learner]]:
        stages = (stage for fit_setting in self.fit_settings for stage in fit_setting.model.stages)
        return list(dict.fromkeys(type(stage.learner) for stage in stages))


def make_plan(spec: Spec) -> Plan:
    data = spec.data
    with located(spec.source):
        _check_setting_count(spec)
        with located("[data]"):
            corpora = spec.corpora
            sizes = {corpus: sizes_of(corpus, data.fractions, data.sizes) for corpus in corpora}
        _check_trial_count(spec, sizes)
        models = _points(spec)
        check_compatible({type(stage.learner) for points in models for stage in points.model.stages})
        for corpus, points in product(corpora, models):
            _check_suits(points.model, corpus, spec)
        metrics = [_metric(points.model.learner, spec) for points in models]

    plan, criteria = Plan(spec), spec.expect.criteria({label: key_of(item) for label, item in spec.items.items()})
    for corpus, scheme, seed in product(corpora, data.scheme, spec.seeds):
        samples = samples_of(corpus, scheme, seed, sizes[corpus], data.replicates)
        sample_keys = np.array([key_of(replicate.sample) for replicate in samples], np.uint64)
        for (model, weights, rows), metric in zip(models, metrics, strict=True):
            stages = list(_add_trials(plan, model, corpus, seed, samples, sample_keys))
            plan.fit_settings.append(
                FitSetting(model, corpus, scheme, seed, weights, rows, samples, stages, metric, criteria)
            )
    return plan


def _add_trials(
    plan: Plan, model: Model, corpus: Corpus, seed: int, samples: list[Replicate], sample_keys: Array
) -> Iterator[Array]:
    keys = sample_keys
    front_ends: list[Any] = [None] * len(samples)
    volume_each = corpus.example.volume / len(corpus.example)
    for stage in model.stages:
        keys = combine(keys, key_of(stage.key, seed if stage.learner.stochastic else None))
        costs = {size: stage.learner.cost(size * volume_each) for size in {each.sample.size for each in samples}}
        for key, (_, _, sample), front_end in zip(keys.tolist(), samples, front_ends, strict=True):
            plan.trials.setdefault(key, Trial(key, stage, sample, front_end, costs[sample.size]))
        front_ends = keys.tolist()
        yield keys


def _points(spec: Spec) -> list[Points]:
    """Each distinct model with its distinct weights, since several [[learners]] may overlap."""
    merged: dict[int, Points] = {}
    for grid in spec.grids:
        for points in grid.points():
            key = key_of(points.model.learner.name, points.model.parameters)
            if earlier := merged.get(key):
                if earlier.model.key != points.model.key:
                    raise InputError(f'two different learners are named "{points.model.learner.name}". Rename one.')
                weights, rows = (np.concatenate(both) for both in zip(earlier[1:], points[1:], strict=True))
                order = np.argsort(rows == OFF_DESIGN, kind="stable")  # a design keeps all its rows
                kept = np.sort(order[np.unique(with_weights(0, weights[order]), return_index=True)[1]])
                points = Points(points.model, weights[kept], rows[kept])
            merged[key] = points
    return list(merged.values())


def _check_setting_count(spec: Spec) -> None:
    draws = len(spec.data.variants) * len(spec.data.scheme) * len(spec.seeds)
    if (count := draws * sum(grid.point_count for grid in spec.grids)) > MAX_SETTINGS:
        raise InputError(
            f"the grid has {count:,} settings and the limit is {MAX_SETTINGS:,}. "
            "Use fewer steps, or split it into several sweeps."
        )


def _check_trial_count(spec: Spec, sizes: dict[Corpus, list[Size]]) -> None:
    samples = len(spec.seeds) * sum(
        replicate_count(corpus, scheme, size.size, spec.data.replicates)
        for corpus, scheme in product(sizes, spec.data.scheme)
        for size in sizes[corpus]
    )
    if (count := samples * sum(grid.model_count for grid in spec.grids)) > MAX_TRIALS:
        raise InputError(
            f"the sweep has {count:,} trials and the limit is {MAX_TRIALS:,}. "
            "Use fewer seeds, replicates or parameter values, or split it into several sweeps."
        )


def _check_suits(model: Model, corpus: Corpus, spec: Spec) -> None:
    for label, item in spec.items.items():
        if not isinstance(item, model.learner.item_kind):
            raise InputError(f'[items]: "{label}" is not a kind of item that {model.learner.name} learns. Remove it.')
    check_corpus(model.stages[0].learner, corpus)
    with located(f"[items] on {corpus.name}"):
        model.learner.check_items(corpus.example, list(spec.items.values()))


def check_corpus(learner: Learner, corpus: Corpus) -> None:
    if not isinstance(corpus.example, learner.takes):
        raise InputError(f"{learner.name} cannot learn from {corpus.name}. `sweeps list` shows what each takes.")
    try:
        learner.check(corpus.example)
    except UtteranceError as error:
        raise InputError(f"{corpus.name}, {corpus.place(error.utterance)}: {error}") from error
    except InputError as error:
        raise InputError(f"{corpus.name}: {error}") from error


def _metric(learner: Learner, spec: Spec) -> str | None:
    if spec.expect.metric is None or not learner.item_metrics:
        return next(iter(learner.item_metrics), None)
    with located(f"[expect]: metric, for {learner.name}"):
        return one_of(spec.expect.metric, learner.item_metrics)
