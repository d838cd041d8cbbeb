"""The models of a landscape, each a label with one value of every key of [data]. Its points are its prior."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from learners.data.ragged import Array
from storage.store.schemas import OFF_DESIGN
from sweeps.orders.findings import chance_evidence, detection_chances, summed_likelihoods, tested_items
from sweeps.robustness.factors import Factor, joint_codes
from sweeps.robustness.landscape import Landscape
from sweeps.wording import assignments

MAX_PREDICTING_SETTINGS = 5_000


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """What the docs call a model. Its numbers are NaN until each of its settings has a likelihood."""

    landscape: Landscape
    name: str
    input: str | None  # its values of the keys of [data] that vary
    settings: Array  # (points, seeds)
    likelihoods: Array  # (points, seeds)
    of_rest: Array  # (points, seeds) the likelihoods of the findings that are not held out

    @property
    def sizes(self) -> list[int]:
        return self.landscape.sizes_of(self.settings[0, 0])

    @cached_property
    def factors(self) -> list[Factor]:
        """Over the points."""
        return self.landscape.factors_among(self.settings[:, 0])

    @property
    def numeric_factors(self) -> list[Factor]:
        return [factor for factor in self.factors if factor.is_numeric]

    @cached_property
    def evidence(self) -> float:
        return self.likelihoods.mean()

    @property
    def chance(self) -> Array:
        """The evidence of chance: for all findings, and for those that are not held out."""
        return self.landscape.once(_chance)

    @cached_property
    def error(self) -> float:
        """The standard error over seeds and, in a design, over points. NaN if there is nothing to tell it from."""
        variances = [_variance_of_mean(self.likelihoods.mean(axis=0))] if self.settings.shape[1] > 1 else []
        rows = self.landscape.design_rows[self.settings[:, 0]]
        if (rows != OFF_DESIGN).all() and len(rows) > 1:
            families = self._families(rows)
            variances.append(_variance_of_mean(np.bincount(families, self.by_point) / np.bincount(families)))
        return np.sqrt(sum(variances)) if variances else np.nan

    def _families(self, rows: Array) -> Array:
        """A design makes several points from the same draws, and those are not independent."""
        if rows.min() < 0:
            return np.arange(len(rows))
        by_row = Factor("row", list(range(rows.max() + 1)), rows)
        ranges = sum(by_row.determines(factor) for factor in self.factors)
        return np.unique(rows % max(len(by_row.levels) // (ranges + 2 if ranges > 1 else 2), 2), return_inverse=True)[1]

    @cached_property
    def by_point(self) -> Array:
        return self.likelihoods.mean(axis=1)

    @cached_property
    def posterior(self) -> Array:
        """Each point's share."""
        return self.by_point / self.by_point.sum()

    @cached_property
    def effective_points(self) -> float:
        return 1 / (self.posterior**2).sum() if self.evidence > 0 else np.nan

    @cached_property
    def predictions(self) -> Array:
        """The posterior probability (ages, items) of detection."""
        landscape, (settings, shares) = self.landscape, self._likeliest()
        return sum(
            detection_chances(curves, sizes, landscape.criteria) @ shares[places]
            for places, curves, sizes in landscape.curves_in_parts(settings)
        ).round(12)  # type: ignore[union-attr]

    def _likeliest(self) -> tuple[Array, Array]:
        """Settings with their shares of the posterior. Of too many, a systematic sample by those shares."""
        settings, shares = self.settings.ravel(), self.likelihoods.ravel() / self.likelihoods.sum()
        if len(settings) > MAX_PREDICTING_SETTINGS:
            order = np.random.default_rng(0).permutation(len(settings))  # a grid's own order has periods
            steps = (np.arange(MAX_PREDICTING_SETTINGS) + 0.5) / MAX_PREDICTING_SETTINGS
            drawn = order[np.searchsorted(np.cumsum(shares[order]), steps)]
            shares = np.bincount(drawn, minlength=len(settings)) / MAX_PREDICTING_SETTINGS
        return settings[shares > 0], shares[shares > 0]

    def bayes_factors(self, choices: list[dict[str, float]]) -> list[float]:
        """Against chance, under each choice of `lapse` or `threshold`."""
        alternatives = [replace(self.landscape.criteria, held_out=(), **choice) for choice in choices]  # type: ignore[arg-type]
        parts = self.landscape.curves_in_parts(self.settings.ravel(), tested_items(self.landscape.criteria))
        sums = np.sum([summed_likelihoods(curves, sizes, alternatives) for _, curves, sizes in parts], axis=0)
        return [
            ratio(total / self.settings.size, chance_evidence(each)[0])
            for total, each in zip(sums, alternatives, strict=True)
        ]


def ratio(one: float, other: float) -> float:
    return float(one / other) if other > 0 else np.nan


def _chance(landscape: Landscape) -> Array:
    return chance_evidence(landscape.criteria)


def _variance_of_mean(values: Array) -> float:
    return values.var(ddof=1) / len(values)


def hypotheses_of(landscape: Landscape) -> list[Hypothesis]:
    """The best first. There are none without findings."""
    return landscape.once(_ranked)


def _ranked(landscape: Landscape) -> list[Hypothesis]:
    return ranked(list(_hypotheses(landscape))) if landscape.metric and landscape.criteria.findings else []


def ranked(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    return sorted(hypotheses, key=lambda each: -np.nan_to_num(each.evidence, nan=-1))


def _hypotheses(landscape: Landscape) -> Iterator[Hypothesis]:
    table = landscape.read("_point", "_fit_setting", "_labels", "likelihood", "likelihood_of_rest")
    points, likelihoods, of_rest = (table[name].to_numpy() for name in ("_point", "likelihood", "likelihood_of_rest"))
    inputs = [factor for factor in landscape.factors if factor.is_input]
    input_codes = joint_codes(inputs, landscape.count)
    for name, is_named in sorted(_named(landscape, table).items()):
        named = np.flatnonzero(is_named & landscape.in_shares)
        named = named[np.lexsort((landscape.seeds[named], points[named], input_codes[named]))]
        for own in filter(len, np.split(named, np.flatnonzero(np.diff(input_codes[named])) + 1)):
            settings = own.reshape(-1, landscape.seed_count)
            spelt = assignments({factor.name: factor.at(own[0]) for factor in inputs}) or None
            yield Hypothesis(landscape, name, spelt, settings, likelihoods[settings], of_rest[settings])


def _named(landscape: Landscape, table: pa.Table) -> dict[str, Array]:
    """Whether each setting has each name: a label, or else the learner's name with its front end's."""
    (lists,), named = table["_labels"].chunks, {}
    labels, owners = pc.dictionary_encode(lists.flatten()), pc.list_parent_indices(lists).to_numpy()
    for code, label in enumerate(labels.dictionary.to_pylist()):
        named[label] = np.bincount(owners[labels.indices.to_numpy() == code], minlength=len(table)) > 0
    unlabelled, learner = named.pop("", np.array(lists.is_null())), landscape.group["learner"]

    def add(name: str, settings: Array) -> None:
        named[name] = named.get(name, False) | settings

    uses = landscape.sweep.query(
        "learner, list(DISTINCT _fit_setting) AS keys", "stored.uses", "AND is_front_end GROUP BY 1"
    )
    for front_end in landscape.sweep.answer(uses):
        is_fed = np.isin(table["_fit_setting"].to_numpy(), np.array(front_end["keys"], np.uint64))
        add(f"{learner} after {front_end['learner']}", unlabelled & is_fed)
        unlabelled = unlabelled & ~is_fed
    add(learner, unlabelled)
    return named
