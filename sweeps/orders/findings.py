"""Mean curves against the findings on infants. An age may take any size between the smallest and the largest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from learners.data.ragged import Array
from learners.likelihood import Axis, Tests, crossings_of, weigh
from sweeps.orders.onsets import DECIMALS, SHARE_DECIMALS, Criteria

MAX_CHANCE_TERMS = 5_000_000


class Judgement(NamedTuple):
    """Each array has the shape (settings,), and is NaN where a tested item's curve has a gap."""

    likelihood: Array
    likelihood_of_rest: Array  # of the findings that are not held out; NaN if none is
    matched: Array
    fits_findings: Array

    def columns(self) -> dict[str, pa.Array]:
        kinds = (pa.float64(), pa.float64(), pa.int16(), pa.bool_())
        return {
            name: pa.array(values, from_pandas=True).cast(kind)
            for (name, values), kind in zip(self._asdict().items(), kinds, strict=True)
        }


class Pieces(NamedTuple):
    """The range of sizes of one setting, cut wherever a tested item crosses the threshold."""

    edges: Array  # (pieces + 1,) sizes
    agrees: Array  # (findings, pieces)


def judgement_of(curves: Array, sizes: Sequence[int], criteria: Criteria) -> Judgement:
    """Takes curves (items, sizes, settings)."""
    if not criteria.findings:
        return Judgement(*np.full((4, curves.shape[2]), np.nan))
    likelihoods, matched = _weighed(curves, sizes, criteria, _tests(criteria))
    of_rest = likelihoods[1] if criteria.held_out else np.full(len(matched), np.nan)
    fits = np.where(np.isnan(matched), np.nan, matched == len(criteria.findings))
    return Judgement(likelihoods[0], of_rest, matched, fits)


def tested_items(criteria: Criteria) -> Array:
    return np.unique(_tests(criteria).items)


def summed_likelihoods(curves: Array, sizes: Sequence[int], alternatives: Sequence[Criteria]) -> Array:
    """Takes the curves of the tested items alone, without gaps. The alternatives differ in threshold and lapse."""
    sums, tests = np.empty(len(alternatives)), [_tests(each) for each in alternatives]
    rows = np.unique(tests[0].items, return_inverse=True)[1]
    for threshold in {each.threshold for each in alternatives}:
        own = [number for number, each in enumerate(alternatives) if each.threshold == threshold]
        together = tests[0]._replace(items=rows, factors=np.array([tests[number].factors[0] for number in own]))
        sums[own] = weigh(curves, _axis(sizes, alternatives[own[0]]), together)[0].sum(axis=1)
    return sums


def detection_chances(curves: Array, sizes: Sequence[int], criteria: Criteria) -> Array:
    """The chance (ages, items, settings) that each item is detected at each tested age, given the findings."""
    known, ages = _tests(criteria), np.arange(len(criteria.ages))
    # After the findings alone, each variant adds that the item is detected at one age.
    demands = np.ones((len(ages) + 1, len(ages), 2))
    demands[ages + 1, ages, 0] = 0
    factors = np.concatenate([known.factors[:1].repeat(len(demands), axis=0), demands], axis=1)
    chances = np.empty((len(ages), len(curves), curves.shape[2]))
    for item in range(len(curves)):
        extra = ages, np.full(len(ages), item), np.ones(len(ages), bool)
        tests = Tests(*map(np.concatenate, zip(known, extra, strict=False)), factors)  # type: ignore[call-arg]
        likelihoods, _ = _weighed(curves, sizes, criteria, tests)
        chances[:, item] = likelihoods[1:] / likelihoods[0]
    return chances


def pieces_of(curves: Array, sizes: Sequence[int], criteria: Criteria) -> Pieces:
    """Takes the curves (items, sizes) of one setting, whose tested items have no gaps."""
    tests = _tests(criteria)
    tested, rows = np.unique(tests.items, return_inverse=True)
    ends, crossing, at_start = crossings_of(curves[tested], _axis(sizes, criteria))
    crossed = np.cumsum(np.append(-1, crossing) == np.arange(len(tested))[:, None], axis=1)
    has_width = np.diff(ends, prepend=0) > 0
    above = (at_start[:, None] ^ (crossed % 2 == 1))[:, has_width]
    edges = sizes[0] * (sizes[-1] / sizes[0]) ** np.append(0, ends[has_width])
    return Pieces(edges.round(6), above[rows] == tests.detected[:, None])


def chance_evidence(criteria: Criteria) -> Array:
    """The likelihood if each item has an onset of its own, uniform in log size: of all findings, and of the rest.

    An item's onset falls in one of the gaps between the ages. Given those placed so far, a gap is as likely as one
    more than its count of onsets, so all that matters of them is those counts. NaN if there are too many.
    """
    tests, gaps = _tests(criteria), np.arange(len(criteria.ages) + 1)
    marks = np.random.default_rng(0).integers(2**64, size=len(gaps), dtype=np.uint64)  # their sums name the counts
    counts, weights = np.zeros((1, len(gaps)), np.uint16), np.ones((len(tests.factors), 1))
    for placed, item in enumerate(np.unique(tests.items)):
        if counts.size > MAX_CHANCE_TERMS:
            return np.full(2, np.nan)
        own = np.flatnonzero(tests.items == item)
        factors = tests.factors[:, own, (gaps[:, None] <= tests.ages[own]).astype(int)].prod(axis=2)
        terms = weights[:, :, None] * factors[:, None] * (counts + 1) / (len(gaps) + placed)
        names = (counts @ marks)[:, None] + marks
        _, examples, which = np.unique(names.ravel(), return_index=True, return_inverse=True)
        weights = np.array([np.bincount(which, each.ravel()) for each in terms])
        counts = counts[examples // len(gaps)] + (examples[:, None] % len(gaps) == gaps)
    return np.append(weights.sum(axis=1), np.nan)[:2]


def _tests(criteria: Criteria) -> Tests:
    """If any finding is held out, a second variant leaves those out."""
    months, items, detected = map(np.array, zip(*criteria.findings, strict=True))
    lapse = criteria.lapse or 0.0
    factors = np.where(detected[:, None] == [False, True], 1 - lapse, lapse)
    of_rest = factors.copy()
    of_rest[list(criteria.held_out)] = 1
    variants = np.array([factors, of_rest] if criteria.held_out else [factors])
    return Tests(np.searchsorted(criteria.ages, months), items, detected, variants)


def _axis(sizes: Sequence[int], criteria: Criteria) -> Axis:
    logs = np.log(sizes) - np.log(sizes[0])
    threshold = float(criteria.threshold)
    return Axis(logs / (logs[-1] or 1), threshold, threshold + 10.0**-DECIMALS, 10.0**-SHARE_DECIMALS)


def _weighed(curves: Array, sizes: Sequence[int], criteria: Criteria, tests: Tests) -> tuple[Array, Array]:
    tested, rows = np.unique(tests.items, return_inverse=True)
    own = curves if len(tested) == len(curves) else curves[tested]
    likelihoods, matched = weigh(own, _axis(sizes, criteria), tests._replace(items=rows))
    has_gap = np.isnan(own).any(axis=(0, 1))
    likelihoods[:, has_gap] = np.nan
    return likelihoods, np.where(has_gap, np.nan, matched)
