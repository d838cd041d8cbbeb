"""Expands a spec into settings and trials. Bad input stops here, before anything starts."""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain, groupby

import numpy as np

from learners.contract import Learner
from learners.data.items import Item
from learners.data.ragged import Array, joined
from learners.errors import InputError
from storage.corpora.corpus import Corpus
from storage.corpora.population import Population
from storage.corpora.sampling import Size, samples_of
from storage.keys import key_of, key_of_pairs
from storage.store.manifest import Parameter
from storage.store.schemas import OFF_DESIGN, REFERENCE_ONLY
from sweeps.models.columns import all_parameters
from sweeps.models.model import Model
from sweeps.models.own.code import UserCode
from sweeps.plan.checks import check_names, metric_of
from sweeps.plan.panels import Panel, ageless_count, panels_of
from sweeps.plan.rehearsal import Impression, rehearse
from sweeps.plan.series import Series, labels_of, with_weights
from sweeps.plan.trials import KeyChooser, Steps, Trials
from sweeps.spec.grid import ModelWeights
from sweeps.spec.inputs.variants import Variant
from sweeps.spec.learner_table import check_setting_count
from sweeps.spec.spec import Spec
from sweeps.validation import located

MAX_TRIALS = 20_000_000
MAX_MODELS = 2_000_000  # unlike a trial, each is an object of some kilobytes


@dataclass(frozen=True, eq=False)
class Plan:
    spec: Spec
    trials: Trials
    series: list[Series]  # panel by panel, each with every model
    impressions: dict[Variant, Impression]  # of each distinct variant

    @property
    def setting_count(self) -> int:
        return len(self.spec.seeds) * sum(len(series.weights) for series in self.series)

    @cached_property
    def items(self) -> dict[int, Item]:
        return {key_of(item): item for table in self.spec.tables for item in table.items.values()}

    @cached_property
    def item_sets(self) -> dict[str, int]:
        """A number for the items of each corpus, which corpora share if they have the same ones."""
        numbers: dict[tuple, int] = {}
        return {
            variant.corpus.name: numbers.setdefault(tuple(variant.table.item_keys.items()), len(numbers))
            for variant in self.impressions
        }

    @cached_property
    def corpora(self) -> list[Corpus]:
        return list(dict.fromkeys(variant.corpus for variant in self.impressions))

    @cached_property
    def notes(self) -> dict[str, list[str]]:
        """What the user should know of how each corpus was read and heard."""
        notes: dict[str, list[str]] = {}
        for corpus in self.corpora:
            notes.setdefault(corpus.name, []).extend(corpus.account.summary())
        for panel in self.trials.panels:
            notes[panel.corpus.name] += self.impressions[panel.variant].notes
            if count := ageless_count(panel):
                notes[panel.corpus.name].append(f"Left out of chronological samples, for giving no age: {count:,}.")
        return {name: list(dict.fromkeys(each)) for name, each in notes.items()}

    @cached_property
    def models(self) -> list[Model]:
        return list(dict.fromkeys(series.model for series in self.series))

    @cached_property
    def learners(self) -> list[type[Learner]]:
        return list(dict.fromkeys(learner for model in self.models for learner in model.learners))

    @cached_property
    def parameters(self) -> list[Parameter]:
        inputs = dict.fromkeys(parameter for variant in self.impressions for parameter in variant.parameters)
        return [*inputs, *all_parameters(dict.fromkeys(model.learners for model in self.models))]

    @cached_property
    def codes(self) -> dict[str, UserCode]:
        """The code of each learner or transform that is the user's own, by its name."""
        parts = [*(model.codes for model in self.models), *(variant.codes for variant in self.impressions)]
        return {name: code for codes in parts for name, code in codes.items()}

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
        return replace(self, trials=trials, series=[replace(series, trials=trials) for series in self.series])


def make_plan(spec: Spec) -> Plan:
    with located(spec.source):
        panels = panels_of(spec.variants, len(spec.seeds))
        _check_counts(spec, panels)
        by_grid = {grid: grid.model_weights(spec.expect.reference) for grid in spec.grids}
        models = _distinct_models(spec, list(chain(*by_grid.values())))
        labels = labels_of(models, by_grid)
        variants = list(dict.fromkeys(panel.variant for panel in panels))
        impressions = rehearse(variants, [each.model for each in models], spec.seeds)
        metrics = [metric_of(model.learner, spec.expect.metric) for model, _, _ in models]
        trials = _trials_of(spec, panels, Steps(each.model for each in models))
    criteria = {table: table.expect.criteria(table.item_keys) for table in spec.tables}
    series = [
        Series(model, weights, rows, metric, criteria[panel.variant.table], panel, trials.steps.of(model), trials, own)
        for panel in panels
        for (model, weights, rows), metric, own in zip(models, metrics, labels, strict=True)
    ]
    return Plan(spec, trials, series, impressions)


def _trials_of(spec: Spec, panels: list[Panel], steps: Steps) -> Trials:
    seeds = np.array(spec.seeds, np.int64)

    @cache
    def samples(population: Population, scheme: str, sizes: tuple[Size, ...], replicates: int) -> Array:
        return samples_of(population, scheme, seeds, list(sizes), replicates).ravel()

    parts = [
        samples(each.population, each.scheme, tuple(each.sizes), each.variant.table.data.replicates) for each in panels
    ]
    return Trials.of(steps, panels, seeds, joined(parts))


def _distinct_models(spec: Spec, everyone: list[ModelWeights]) -> list[ModelWeights]:
    """Each model once, with each of its weights once, since several [[learners]] may overlap."""
    transforms = [stage for table in spec.tables for stage in table.transforms if stage]
    check_names(chain(*(each.model.stages for each in everyone), transforms))
    merged: dict[int, ModelWeights] = {}
    for each in everyone:
        key = each.key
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


def _check_counts(spec: Spec, panels: list[Panel]) -> None:
    check_setting_count(len(spec.seeds) * len(panels) * sum(grid.point_count for grid in spec.grids))
    samples = sum(math.prod(panel.shape) for panel in panels)
    models = sum(grid.max_model_count for grid in spec.grids)
    for count, limit, what in [(samples * models, MAX_TRIALS, "trials"), (models, MAX_MODELS, "models to fit")]:
        if count > limit:
            raise InputError(
                f"the sweep has {count:,} {what} and the limit is {limit:,}. "
                "Use fewer seeds, replicates or parameter values, or split it into several sweeps."
            )
