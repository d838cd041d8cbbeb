"""Expands a spec into settings and trials. Bad input stops here, before anything starts."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, product

import numpy as np

from learners.contract import Learner
from learners.data.items import Item
from learners.data.ragged import Array, joined
from learners.errors import InputError
from storage.corpora.corpus import Corpus
from storage.corpora.sampling import Size, replicate_count, samples_of, sizes_of
from storage.keys import key_of, key_of_pairs
from storage.store.manifest import Parameter
from storage.store.schemas import OFF_DESIGN, REFERENCE_ONLY
from sweeps.models.columns import all_parameters
from sweeps.models.model import Model
from sweeps.models.own.code import UserCode
from sweeps.plan.checks import check_names, check_suits, metric_of
from sweeps.plan.series import Series, with_weights
from sweeps.plan.trials import KeyChooser, Panel, Steps, Trials
from sweeps.spec.grid import ModelWeights
from sweeps.spec.spec import Spec
from sweeps.validation import located

MAX_TRIALS = 20_000_000
MAX_MODELS = 2_000_000  # unlike a trial, each is an object of some kilobytes


@dataclass(frozen=True, eq=False)
class Plan:
    spec: Spec
    trials: Trials
    series: list[Series]  # panel by panel, each with every model

    @property
    def setting_count(self) -> int:
        return len(self.spec.seeds) * sum(len(series.weights) for series in self.series)

    @cached_property
    def items(self) -> dict[int, Item]:
        return {key_of(item): item for item in self.spec.items.values()}

    @cached_property
    def models(self) -> list[Model]:
        return list(dict.fromkeys(series.model for series in self.series))

    @cached_property
    def learners(self) -> list[type[Learner]]:
        return list(dict.fromkeys(learner for model in self.models for learner in model.learners))

    @cached_property
    def parameters(self) -> list[Parameter]:
        return all_parameters(dict.fromkeys(model.learners for model in self.models))

    @cached_property
    def codes(self) -> dict[str, UserCode]:
        """The code of each learner that is the user's own, by the learner's name."""
        return {name: code for model in self.models for name, code in model.codes.items()}

    @cached_property
    def key(self) -> int:
        """A key for all that the sweep shows. One analysis key stands for a fit setting's trials and criteria."""
        by_panel = [
            np.array([(each.keys, each.analysis_keys(points=slice(1))[:, 0]) for each in series]).transpose(2, 0, 1)
            for _, series in groupby(self.series, key=lambda each: each.panel)
        ]
        return key_of_pairs(self.spec.written, np.concatenate(by_panel).reshape(-1, 2))

    def with_keys(self, choose_keys: KeyChooser) -> "Plan":
        trials = self.trials.with_keys(choose_keys)
        return Plan(self.spec, trials, [replace(series, trials=trials) for series in self.series])


def make_plan(spec: Spec) -> Plan:
    with located(spec.source):
        with located("[data]"):
            sizes = {corpus: sizes_of(corpus, spec.data.fractions, spec.data.sizes) for corpus in spec.corpora}
        _check_trial_count(spec, sizes)
        models = _distinct_models(spec)
        for corpus, (model, _, _) in product(spec.corpora, models):
            check_suits(model, corpus, spec.items)
        metrics = [metric_of(model.learner, spec.expect.metric) for model, _, _ in models]
        trials = _trials_of(spec, sizes, Steps(each.model for each in models))
    criteria = spec.expect.criteria({label: key_of(item) for label, item in spec.items.items()})
    series = [
        Series(model, weights, design_rows, metric, criteria, panel, trials.steps.of(model), trials)
        for panel in trials.panels
        for (model, weights, design_rows), metric in zip(models, metrics, strict=True)
    ]
    return Plan(spec, trials, series)


def _trials_of(spec: Spec, sizes: dict[Corpus, list[Size]], steps: Steps) -> Trials:
    seeds, panels, parts, first = np.array(spec.seeds, np.int64), [], [], 0
    for corpus, scheme in product(sizes, spec.data.scheme):
        samples = samples_of(corpus, scheme, seeds, sizes[corpus], spec.data.replicates)
        panels.append(Panel(corpus, scheme, sizes[corpus], first, samples.shape))
        parts.append(samples.ravel())
        first += samples.size
    return Trials.of(steps, panels, seeds, joined(parts))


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
    kept = np.sort(order[np.unique(with_weights(0, weights[order])[0], return_index=True)[1]])
    return ModelWeights(model, weights[kept], design_rows[kept])


def _check_trial_count(spec: Spec, sizes: dict[Corpus, list[Size]]) -> None:
    samples = len(spec.seeds) * sum(
        replicate_count(corpus, scheme, size.size, spec.data.replicates)
        for corpus, scheme in product(sizes, spec.data.scheme)
        for size in sizes[corpus]
    )
    models = sum(grid.max_model_count for grid in spec.grids)
    for count, limit, what in [(samples * models, MAX_TRIALS, "trials"), (models, MAX_MODELS, "models to fit")]:
        if count > limit:
            raise InputError(
                f"the sweep has {count:,} {what} and the limit is {limit:,}. "
                "Use fewer seeds, replicates or parameter values, or split it into several sweeps."
            )
