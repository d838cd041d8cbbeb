"""One model on one panel of samples, with the keys of its settings."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from learners.data.ragged import Array
from learners.errors import InputError
from storage.keys import BLANK, combine, key_of, keys_of
from storage.store.schemas import REFERENCE_ONLY
from sweeps.models.model import Model
from sweeps.orders.onsets import Criteria
from sweeps.plan.panels import Panel
from sweeps.plan.trials import Trials
from sweeps.spec.grid import Grid, ModelWeights

ANALYSIS_VERSION = 1


@dataclass(frozen=True, eq=False)
class Series:
    """A fit setting for each seed. Those are the settings that differ only in their weights, and share their trials."""

    model: Model
    weights: Array  # (points, weights)
    design_rows: Array  # (points,)
    metric: str | None
    criteria: Criteria
    panel: Panel
    steps: list[int]
    trials: Trials
    # By label, "" for none: whether each point is in a [[learners]] that has it. Empty if the spec has no labels.
    labels: Mapping[str, Array]
    # By a seed's position: the keys of the items that could not be measured on some sample.
    failed_items: Mapping[int, tuple[int, ...]] = field(default_factory=dict)

    @property
    def trial_keys(self) -> Array:
        """Those of the last stage, in the shape (seeds, replicates of all sizes)."""
        return self.panel.part_of(self.trials.keys[self.steps[-1]])

    @property
    def trial_rows(self) -> Array:
        return self.panel.part_of(self.trials.distinct.rows[self.steps[-1]])

    @property
    def samples(self) -> Array:
        """The SAMPLE records of the first seed. Every seed has the same sizes and replicates."""
        return self.panel.part_of(self.trials.samples)[0]

    @property
    def sizes(self) -> list[int]:
        return [size.size for size in self.panel.sizes]

    @property
    def data_columns(self) -> dict[str, Any]:
        """All but the seed."""
        corpus = self.panel.corpus
        return {
            "learner": self.model.learner.name,
            "corpus": corpus.name,
            "talkers": corpus.talkers,
            "scheme": self.panel.scheme,
        }

    def _keyed_columns(self, seed: Any) -> dict[str, Any]:
        return self.data_columns | self.panel.variant.keyed_values | self.model.keyed_values | {"seed": seed}

    @cached_property
    def keys(self) -> Array:
        """Those of the fit settings, in the shape (seeds,)."""
        return keys_of([self._keyed_columns(BLANK)], self.trials.seeds)

    def setting_keys(self) -> Array:
        """Returns the shape (seeds, points)."""
        return with_weights(self.keys, self.weights)

    def point_keys(self) -> Array:
        """Returns the shape (points,)."""
        return with_weights(key_of(self._keyed_columns(None)), self.weights)[0]

    def analysis_keys(self, seeds: Array | slice = slice(None), points: Array | slice = slice(None)) -> Array:
        """Returns the shape (seeds, points)."""
        return with_weights(self._analysis_bases[seeds], self.weights[points])

    @cached_property
    def _analysis_bases(self) -> Array:
        bases = keys_of([ANALYSIS_VERSION, BLANK, self.sizes, self.metric, self.criteria.key], self.trial_keys)
        if (months_key := self.panel.population.months_key) is not None:
            bases = combine(bases, months_key)
        for seed, items in self.failed_items.items():
            bases[seed] = key_of(int(bases[seed]), items)
        return bases


def with_weights(keys: Array | int, weights: Array) -> Array:
    """Returns the shape (keys, points)."""
    combined = np.array(keys, np.uint64, ndmin=1)[:, None].repeat(len(weights), axis=1)
    for column in weights.T:
        combined = combine(combined, column.view(np.uint64))
    return combined


def labels_of(models: Sequence[ModelWeights], by_grid: Mapping[Grid, list[ModelWeights]]) -> list[dict[str, Array]]:
    """For each of the distinct models, whether each of its points has each label. Tables may overlap."""
    if not any(grid.label for grid in by_grid):
        return [{}] * len(models)
    learners: dict[str | None, str] = {}
    points: dict[int, dict[str, list[Array]]] = defaultdict(lambda: defaultdict(list))
    for grid, own in by_grid.items():
        if (other := learners.setdefault(grid.label, grid.learner.name)) != grid.learner.name and grid.label:
            raise InputError(f'{other} and {grid.learner.name} both have the label "{grid.label}". Change one.')
        for each in own:
            keys = with_weights(0, each.weights[each.design_rows != REFERENCE_ONLY])[0]
            points[each.key][grid.label or ""].append(keys)
    labels = []
    for each in models:
        keys = with_weights(0, each.weights)[0]
        labels.append({label: np.isin(keys, np.concatenate(parts)) for label, parts in points[each.key].items()})
    return labels
