"""Which labels each point has. Tables of [[learners]] may overlap, so it can have several."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from learners.data.ragged import Array
from learners.errors import InputError
from storage.keys import key_of
from storage.store.schemas import REFERENCE_ONLY
from sweeps.plan.series import with_weights
from sweeps.spec.grid import Grid, ModelWeights


def labels_of(models: Sequence[ModelWeights], by_grid: Mapping[Grid, list[ModelWeights]]) -> list[dict[str, Array]]:
    """For each of the distinct models, whether each of its points has each label."""
    if not any(grid.label for grid in by_grid):
        return [{}] * len(models)
    learners: dict[str | None, str] = {}
    points: dict[int, dict[str, list[Array]]] = defaultdict(lambda: defaultdict(list))
    for grid, own in by_grid.items():
        if (other := learners.setdefault(grid.label, grid.learner.name)) != grid.learner.name and grid.label:
            raise InputError(f'{other} and {grid.learner.name} both have the label "{grid.label}". Change one.')
        for model, weights, rows in own:
            keys = with_weights(0, weights[rows != REFERENCE_ONLY])[0]
            points[key_of(model.learner.name, model.values)][grid.label or ""].append(keys)
    return [
        {
            label: np.isin(with_weights(0, weights)[0], np.concatenate(keys))
            for label, keys in points[key_of(model.learner.name, model.values)].items()
        }
        for model, weights, _ in models
    ]
