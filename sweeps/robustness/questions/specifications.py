"""Is it the analyst's choice? The reference point under every front end, seed, like metric, threshold and crossing."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from sweeps.orders.onsets import CROSSINGS, HOLDS, INCOMPLETE, VERDICTS, find_onsets, fits_findings, is_above, orderings
from sweeps.query.rows import Row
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
    criteria, front = landscape.criteria, [factor for factor in landscape.factors if factor.is_front_end]
    chosen = landscape.alike(landscape.reference, front)
    settings, own = landscape.analysed(chosen), landscape.alike(landscape.reference)
    ordered, tested = criteria.ordered_items, [item for _, item, _ in criteria.findings]

    def place(setting: int) -> Row:
        front_end = front[0].at(setting) if len(front) == 1 and not front[0].is_numeric else None
        front_end = front_end or assignments({factor.name: factor.at(setting) for factor in front}) or None
        return {"setting": landscape.id_of(setting), "front_end": front_end}

    for setting in np.setdiff1d(np.flatnonzero(chosen), settings):
        choice = {"metric": landscape.metric, "threshold": criteria.threshold, "crossing": criteria.crossing}
        verdict = VERDICTS[INCOMPLETE] if criteria.order else None
        yield place(setting) | choice | {"is_chosen": own[setting], "verdict": verdict}
    places = [place(setting) for setting in settings]
    for metric in like_metrics(landscape, settings[0]) if len(settings) else ():
        curves = landscape.curves(settings, metric)
        for threshold, crossing in product(thresholds_around(criteria.threshold), CROSSINGS):
            onsets = find_onsets(curves, landscape.sizes, threshold, crossing).onset
            spellings, which = orderings(onsets[ordered], [criteria.labels[item] for item in ordered])
            verdicts, gaps = landscape.judge(onsets), landscape.smallest_gaps(onsets)
            fits = fits_findings(is_above(curves, threshold), criteria.findings)
            is_own = (metric, threshold, crossing) == (landscape.metric, criteria.threshold, criteria.crossing)
            for column, setting in enumerate(settings):
                yield places[column] | {
                    "metric": metric,
                    "threshold": threshold,
                    "crossing": crossing,
                    "is_chosen": is_own and own[setting],
                    "ordering": spellings[which[column]],
                    "verdict": VERDICTS[verdicts[column]] if criteria.order else None,
                    "fits_findings": fits[column] if tested and not np.isnan(onsets[tested, column]).any() else None,
                    "smallest_gap": gaps[column],
                    "holds": None if verdicts[column] == INCOMPLETE else verdicts[column] == HOLDS,
                }
