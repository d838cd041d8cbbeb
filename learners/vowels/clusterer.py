"""What all vowel learners share: stored tables and scores."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from learners.contract import Fit, Learner, Metrics, Schema, Table, gives_no_tableaux
from learners.data.items import Contrast
from learners.data.ragged import Array, Ragged
from learners.data.sounds import Sounds
from learners.vowels import scores

# A covariance is listed row by row. `vowel` is the commonest gold label.
_GAUSSIAN: Schema = {"vowel": str, "tokens": int, "mean": list[float], "covariance": list[float]}


class Clusterer(Learner):
    """The base of a learner that sorts measured sounds into categories."""

    version = 0
    takes = Sounds
    item_kind = Contrast
    stochastic = True
    item_metrics: ClassVar[Mapping[str, str]] = {"contrast": "How far two vowels are kept apart, from 0 to 1"}
    sample_metrics: ClassVar[Mapping[str, str]] = {
        "categories": "Vowel categories found",
        "pairwise_f": "F of pairs of vowel tokens that share a category",
        "vi": "Variation of information from the gold vowels, in bits; lower is better",
        "adjusted_rand": "Adjusted Rand index against the gold vowels",
    }
    tables: ClassVar[Mapping[str, Schema]] = {
        "assignments": {"sound": int, "category": int},
        "categories": {"category": int, **_GAUSSIAN},
        "true_categories": _GAUSSIAN,
    }

    @gives_no_tableaux
    def measure(self, sample: Sounds, fit: Fit) -> Metrics:
        f, vi, rand = scores.agreement(sample.labels, fit["assignments"]["category"])
        return {"categories": len(fit["categories"]["category"]), "pairwise_f": f, "vi": vi, "adjusted_rand": rand}

    @gives_no_tableaux
    def measure_items(self, sample: Sounds, fit: Fit, items: Sequence[Contrast]) -> list[Metrics]:
        found = fit["assignments"]["category"]
        return [
            {"contrast": scores.contrast(*(found[sample.labels == vowel] for vowel in item.read(sample.alphabet)))}
            for item in items
        ]


def by_size(labels: Array) -> Array:
    """The same groups, numbered from 1 for the largest."""
    _, first, groups, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((first, -sizes)))[groups] + 1


def category_tables(sample: Sounds, labels: Array) -> Fit:
    """The fit of a Clusterer, from the category of each sound."""
    labels = np.asarray(labels)
    if labels.shape != (sample.volume,) or (labels.dtype.kind == "f" and np.isnan(labels).any()):
        raise ValueError(f"category_tables needs one label, and no NaN, for each of the {sample.volume:,} sounds")
    categories, is_labelled = by_size(labels), sample.labels >= 0
    found = _gaussians(sample, categories, np.ones_like(is_labelled))
    return {
        "assignments": {"sound": sample.positions, "category": categories},
        "categories": {"category": np.unique(categories), **found},
        "true_categories": _gaussians(sample, sample.labels, is_labelled),
    }


def _gaussians(sample: Sounds, labels: Array, counted: Array) -> Table:
    order = np.flatnonzero(counted)[np.argsort(labels[counted], kind="stable")]
    groups = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else []
    names, means, covariances = [], [], []
    for sounds in groups:
        gold, values = sample.labels[sounds][sample.labels[sounds] >= 0], sample.values[sounds]
        names.append(sample.alphabet.symbols[np.bincount(gold).argmax()] if len(gold) else None)
        means.append(values.mean(axis=0))
        deviations = values - means[-1]
        covariances.append(np.einsum("na,nb->ab", deviations, deviations).ravel() / max(len(values) - 1, 1))
    return {
        "vowel": names,
        "tokens": [len(sounds) for sounds in groups],
        "mean": Ragged.from_rows(means, float),
        "covariance": Ragged.from_rows(covariances, float),
    }
