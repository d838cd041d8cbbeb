"""Does the order hold, what else can the model predict, and which link is weakest?"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from sweeps.orders.onsets import VERDICTS
from sweeps.query.snapshot import Row
from sweeps.robustness.landscape import HOLDS, Landscape

MAX_PAIRED_ITEMS = 40


def verdict_shares(landscape: Landscape) -> Iterator[Row]:
    counts = np.bincount(landscape.verdicts, minlength=len(VERDICTS))
    shares = dict(zip(VERDICTS, counts / landscape.count, strict=True))
    row = {"points": landscape.count // landscape.seed_count, "seeds": landscape.seed_count}
    row |= shares if landscape.criteria.order else {"incomplete": shares["incomplete"]}
    if landscape.criteria.findings:
        fits = landscape.fits == 1
        row["fits_findings"] = fits.mean()
        if landscape.criteria.order and counts[HOLDS]:
            # Weights are often chosen to give the order, so the findings are also scored apart from it.
            row["fits_if_holds"] = fits[landscape.verdicts == HOLDS].mean()
    yield row


def parameter_ranges(landscape: Landscape) -> Iterator[Row]:
    for factor in landscape.factors:
        ends = {"low": factor.levels[0], "high": factor.levels[-1]} if factor.is_numeric else {}
        yield {"parameter": factor.name, "levels": len(factor.levels), "range": factor.range} | ends


def census(landscape: Landscape) -> Iterator[Row]:
    """The example of an ordering is its setting nearest the reference."""
    spellings, which = landscape.orderings
    nearest_first = np.argsort(landscape.distances, kind="stable")
    _, firsts, counts = np.unique(which[nearest_first], return_index=True, return_counts=True)
    for ordering in np.argsort(-counts, kind="stable"):
        example = nearest_first[firsts[ordering]]
        yield {
            "ordering": spellings[ordering],
            "verdict": VERDICTS[landscape.verdicts[example]] if landscape.criteria.order else None,
            "share": counts[ordering] / landscape.count,
            "setting": landscape.id_of(example),
            "example": landscape.describe(example),
        }


def pairs(landscape: Landscape) -> Iterator[Row]:
    labels, order = landscape.criteria.labels, landscape.criteria.order
    items = list(dict.fromkeys([*landscape.sequence, *range(len(labels))]))[:MAX_PAIRED_ITEMS]
    for item, other in combinations(items, 2):
        first, second = landscape.onsets[item], landscape.onsets[other]
        yield {
            "item": labels[item],
            "other": labels[other],
            "is_expected": item in order and other in order,
            "before": np.mean(first < second),
            "tied": np.mean(first == second),
            "after": np.mean(first > second),
            "incomplete": np.mean(np.isnan(first) | np.isnan(second)),
        }
