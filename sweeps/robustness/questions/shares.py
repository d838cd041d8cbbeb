"""Does the order hold, what else can the model predict, and which link is weakest?"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from sweeps.orders.onsets import HOLDS, VERDICTS
from sweeps.query.rows import Row
from sweeps.robustness.landscape import Landscape

MAX_PAIRED_ITEMS = 40


def verdict_shares(landscape: Landscape) -> Iterator[Row]:
    shares = {name: landscape.share_of(landscape.verdicts == verdict) for verdict, name in enumerate(VERDICTS)}
    row: Row = {"points": landscape.in_shares.sum() // landscape.seed_count, "seeds": landscape.seed_count}
    row |= shares if landscape.criteria.order else {"incomplete": shares["incomplete"]}
    if landscape.criteria.findings:
        fits = landscape.fits_findings == 1
        row["fits_findings"] = landscape.share_of(fits)
        if landscape.criteria.order and shares["holds"]:
            # Weights are often chosen to give the order, so the findings are also scored apart from it.
            row["fits_if_holds"] = fits[(landscape.verdicts == HOLDS) & landscape.in_shares].mean()
    yield row


def parameter_ranges(landscape: Landscape) -> Iterator[Row]:
    for factor in landscape.factors_in_shares:
        ends = {"low": factor.levels[0], "high": factor.levels[-1]} if factor.is_numeric else {}
        yield {"parameter": factor.name, "levels": len(factor.levels), "range": factor.range} | ends


def census(landscape: Landscape) -> Iterator[Row]:
    """The example of an ordering is its setting nearest the reference."""
    spellings, which = landscape.orderings
    nearest_first = np.argsort(landscape.distances, kind="stable")
    nearest_first = nearest_first[landscape.in_shares[nearest_first]]
    found, firsts, counts = np.unique(which[nearest_first], return_index=True, return_counts=True)
    for rank in np.argsort(-counts, kind="stable"):
        example = nearest_first[firsts[rank]]
        yield {
            "ordering": spellings[found[rank]],
            "verdict": VERDICTS[landscape.verdicts[example]] if landscape.criteria.order else None,
            "share": counts[rank] / len(nearest_first),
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
            "before": landscape.share_of(first < second),
            "tied": landscape.share_of(first == second),
            "after": landscape.share_of(first > second),
            "incomplete": landscape.share_of(np.isnan(first) | np.isnan(second)),
        }
