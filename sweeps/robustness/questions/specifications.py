"""Is it the analyst's choice? The reference point under each input, front end, seed, like metric and criterion."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from learners.data.ragged import Array
from sweeps.orders.findings import judgement_of
from sweeps.orders.onsets import CROSSINGS, HOLDS, INCOMPLETE, VERDICTS, find_onsets, orderings
from sweeps.query.rows import Row
from sweeps.robustness.factors import Factor
from sweeps.robustness.landscape import Landscape
from sweeps.wording import assignments

THRESHOLD_STEPS = (-0.4, -0.2, 0, 0.2, 0.4)


def thresholds_around(threshold: float) -> list[float]:
    """Around a threshold between 0 and 1, all stay between them."""
    reach = min(threshold, 1 - threshold) if 0 < threshold < 1 else abs(threshold)
    return sorted({float(f"{threshold + step * reach:.10g}") if step else threshold for step in THRESHOLD_STEPS})


def like_metrics(landscape: Landscape, setting: int) -> list[str]:
    """Metrics that depend on the weights are alternatives to each other, and so are those that do not."""
    trials = ", ".join(map(str, landscape.samples(setting).trials))
    query = (
        "SELECT metric, count(tableaux) > 0 FROM stored.measurements "
        f"WHERE trial IN ({trials}) AND item <> 0 GROUP BY 1"
    )
    is_weighted = dict(landscape.sweep.views.sql(query).fetchall())
    is_own_weighted = is_weighted.setdefault(landscape.metric, False)  # every measurement may have failed
    return sorted(metric for metric, kind in is_weighted.items() if kind == is_own_weighted)


def specifications(landscape: Landscape) -> Iterator[Row]:
    criteria, own = landscape.criteria, landscape.alike(landscape.reference)
    front_ends = [factor for factor in landscape.factors if factor.is_front_end]
    inputs = [factor for factor in landscape.factors if factor.is_input]
    chosen = landscape.alike(landscape.reference, landscape.moving_with(*front_ends, *inputs))
    settings = landscape.analysed(chosen)

    def place(setting: int) -> Row:
        front_end = _spelt(front_ends, setting)
        if len(front_ends) == 1 and not front_ends[0].is_numeric:
            front_end = front_ends[0].at(setting)
        row = {"setting": landscape.id_of(setting), "front_end": front_end, "input": _spelt(inputs, setting)}
        return row | {"is_chosen": own[setting]}

    for setting in np.setdiff1d(np.flatnonzero(chosen), settings):
        choice = {"metric": landscape.metric, "threshold": criteria.threshold, "crossing": criteria.crossing}
        yield place(setting) | choice | {"verdict": VERDICTS[INCOMPLETE] if criteria.order else None}
    for metric in like_metrics(landscape, settings[0]) if len(settings) else ():
        for part in landscape.by_ladder(settings):
            yield from _under_each_criterion(landscape, part, list(map(place, part)), metric)


def _spelt(factors: list[Factor], setting: int) -> str | None:
    return assignments({factor.name: factor.at(setting) for factor in factors}) or None


def _under_each_criterion(landscape: Landscape, settings: Array, places: list[Row], metric: str) -> Iterator[Row]:
    criteria, curves = landscape.criteria, landscape.curves(settings, metric)
    ordered, sizes = criteria.ordered_items, landscape.sizes_of(settings[0])
    for threshold, crossing in product(thresholds_around(criteria.threshold), CROSSINGS):
        onsets = find_onsets(curves, sizes, threshold, crossing).onset
        spellings, which = orderings(onsets[ordered], [criteria.labels[item] for item in ordered])
        verdicts, gaps = landscape.judge(onsets), landscape.smallest_gaps(onsets, settings)
        fits = judgement_of(curves, sizes, replace(criteria, threshold=threshold)).fits_findings
        is_own = (metric, threshold, crossing) == (landscape.metric, criteria.threshold, criteria.crossing)
        for column, place in enumerate(places):
            yield place | {
                "metric": metric,
                "threshold": threshold,
                "crossing": crossing,
                "is_chosen": is_own and place["is_chosen"],
                "ordering": spellings[which[column]],
                "verdict": VERDICTS[verdicts[column]] if criteria.order else None,
                "fits_findings": None if np.isnan(fits[column]) else fits[column] == 1,
                "smallest_gap": gaps[column],
                "holds": None if verdicts[column] == INCOMPLETE else verdicts[column] == HOLDS,
            }
