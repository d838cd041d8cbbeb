"""Expands a spec into settings and trials. Bad input stops here, before anything starts."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from learners.contract import Cost, Learner
from learners.data.items import Item
from learners.data.ragged import Array
from learners.errors import InputError
from storage.corpora.corpus import Corpus
from storage.corpora.sampling import Replicate, Sample, Size, replicate_count, samples_of, sizes_of
from storage.corpora.variants import columns_outside_keys, option_columns
from storage.keys import combine, key_of
from storage.store.schemas import OFF_DESIGN, REFERENCE_ONLY
from sweeps.models.model import Model
from sweeps.models.own.code import UserCode
from sweeps.orders.onsets import Criteria
from sweeps.plan.checks import check_names, check_suits, costs_of, metric_of
from sweeps.spec.grid import ModelWeights
from sweeps.spec.spec import Spec
from sweeps.validation import located

MAX_TRIALS = 2_000_000
ANALYSIS_VERSION = 1

KeyChooser = Callable[[Model, Array], Array]
"""From a model and the origins of its trials, their keys."""


class Trial(NamedTuple):
    key: int  # under which it is stored
    origin: int  # the key that it has unless a file that its learner reads has changed
    stream: int  # seeds its random numbers, which no such change redraws
    model: Model
    sample: Sample
    front_end_keys: tuple[int, ...]  # of the trials whose fits it reads, in the order of the stages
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
    sample_keys: Array
    metric: str | None
    criteria: Criteria
    trial_keys_by_stage: list[Array] = field(default_factory=list)  # each with a key for every sample
    failed_items: tuple[int, ...] = ()  # the keys of those that could not be measured on some sample

    @property
    def trials(self) -> Array:
        return self.trial_keys_by_stage[-1]

    @cached_property
    def sizes(self) -> list[int]:
        return sorted({replicate.size.size for replicate in self.samples})

    @cached_property
    def data_columns(self) -> dict[str, Any]:
        names = {"learner": self.model.learner.name, "corpus": self.corpus.name}
        return names | option_columns(self.corpus.options) | {"scheme": self.scheme, "seed": self.seed}

    @cached_property
    def columns(self) -> dict[str, Any]:
        return self.data_columns | self.model.values

    @property
    def _keyed_columns(self) -> dict[str, Any]:
        left_out = columns_outside_keys(self.corpus.options)
        return {name: value for name, value in self.columns.items() if name not in left_out}

    @cached_property
    def key(self) -> int:
        return key_of(self._keyed_columns)

    def setting_keys(self) -> Array:
        return with_weights(self.key, self.weights)

    def point_keys(self) -> Array:
        return with_weights(key_of(self._keyed_columns | {"seed": None}), self.weights)

    @cached_property
    def analysis_keys(self) -> Array:
        basis = key_of(ANALYSIS_VERSION, self.trials, self.sizes, self.metric, self.criteria.key)
        return with_weights(key_of(basis, self.failed_items) if self.failed_items else basis, self.weights)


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
    def models(self) -> list[Model]:
        return list(dict.fromkeys(fit_setting.model for fit_setting in self.fit_settings))

    @cached_property
    def learners(self) -> list[type[Learner]]:
        return list(dict.fromkeys(learner for model in self.models for learner in model.learners))

    @cached_property
    def codes(self) -> dict[str, UserCode]:
        """The code of each learner that is the user's own, by the learner's name."""
        return {name: code for model in self.models for name, code in model.codes.items()}

    @cached_property
    def key(self) -> int:
        """A key for all that the sweep shows. One analysis key stands for a fit setting's trials and criteria."""
        return key_of(self.spec.written, [(each.key, int(each.analysis_keys[0])) for each in self.fit_settings])

    def with_keys(self, choose_keys: KeyChooser) -> "Plan":
        plan = Plan(self.spec)
        for fit_setting in self.fit_settings:
            plan.add(fit_setting, choose_keys)
        return plan

    def add(self, fit_setting: FitSetting, choose_keys: KeyChooser | None = None) -> None:
        """Adds the fit setting with its trials."""
        samples = [replicate.sample for replicate in fit_setting.samples]
        keys = streams = fit_setting.sample_keys
        keys_by_stage: list[Array] = []
        front_end_keys: list[tuple[int, ...]] = [()] * len(samples)
        for model in fit_setting.model.steps:
            stage = model.stages[-1]
            stage_key = key_of(stage.key, fit_setting.seed if stage.learner.stochastic else None)
            if keys_by_stage:
                front_end_keys = list(zip(*(each.tolist() for each in keys_by_stage), strict=True))
            keys = origins = combine(keys, stage_key)
            key_list = origin_list = stream_list = keys.tolist()
            if choose_keys:
                keys, streams = choose_keys(model, origins), combine(streams, stage_key)
                key_list, stream_list = keys.tolist(), streams.tolist()
            costs = costs_of(stage, fit_setting.corpus, fit_setting.sizes)
            for key, origin, stream, sample, earlier in zip(
                key_list, origin_list, stream_list, samples, front_end_keys, strict=True
            ):
                self.trials.setdefault(key, Trial(key, origin, stream, model, sample, earlier, costs[sample.size]))
            keys_by_stage.append(keys)
        self.fit_settings.append(replace(fit_setting, trial_keys_by_stage=keys_by_stage))


def make_plan(spec: Spec) -> Plan:
    data = spec.data
    with located(spec.source):
        with located("[data]"):
            corpora = spec.corpora
            sizes = {corpus: sizes_of(corpus, data.fractions, data.sizes) for corpus in corpora}
        _check_trial_count(spec, sizes)
        models = _distinct_models(spec)
        for corpus, (model, _, _) in product(corpora, models):
            check_suits(model, corpus, spec.items)
        metrics = [metric_of(model.learner, spec.expect.metric) for model, _, _ in models]

        plan, criteria = Plan(spec), spec.expect.criteria({label: key_of(item) for label, item in spec.items.items()})
        for corpus, scheme, seed in product(corpora, data.scheme, spec.seeds):
            samples = samples_of(corpus, scheme, seed, sizes[corpus], data.replicates)
            keys = np.array([key_of(replicate.sample) for replicate in samples], np.uint64)
            for (model, weights, rows), metric in zip(models, metrics, strict=True):
                plan.add(FitSetting(model, corpus, scheme, seed, weights, rows, samples, keys, metric, criteria))
    return plan


def _distinct_models(spec: Spec) -> list[ModelWeights]:
    """Each model once, with each of its weights once, since several [[learners]] may overlap."""
    everyone = [each for grid in spec.grids for each in grid.model_weights(spec.expect.reference)]
    check_names(each.model for each in everyone)
    merged: dict[int, ModelWeights] = {}
    for each in everyone:
        key = key_of(each.model.learner.name, each.model.values)
        if earlier := merged.get(key):
            weights = np.concatenate([earlier.weights, each.weights])
            each = _without_repeats(each.model, weights, np.concatenate([earlier.design_rows, each.design_rows]))
        elif (each.design_rows == REFERENCE_ONLY).any():
            each = _without_repeats(*each)
        merged[key] = each
    return list(merged.values())


def _without_repeats(model: Model, weights: Array, design_rows: Array) -> ModelWeights:
    """A design keeps all its rows, and a reference that is also on a grid counts in the shares."""
    precedence = np.select([design_rows == REFERENCE_ONLY, design_rows == OFF_DESIGN], [2, 1], 0)
    order = np.argsort(precedence, kind="stable")
    kept = np.sort(order[np.unique(with_weights(0, weights[order]), return_index=True)[1]])
    return ModelWeights(model, weights[kept], design_rows[kept])


def _check_trial_count(spec: Spec, sizes: dict[Corpus, list[Size]]) -> None:
    samples = len(spec.seeds) * sum(
        replicate_count(corpus, scheme, size.size, spec.data.replicates)
        for corpus, scheme in product(sizes, spec.data.scheme)
        for size in sizes[corpus]
    )
    if (count := samples * sum(grid.max_model_count for grid in spec.grids)) > MAX_TRIALS:
        raise InputError(
            f"the sweep has {count:,} trials and the limit is {MAX_TRIALS:,}. "
            "Use fewer seeds, replicates or parameter values, or split it into several sweeps."
        )
