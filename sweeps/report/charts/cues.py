"""Terminus Frequency against Parse Reliability (Breiss et al. 2025, figures 18 and 24)."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from sweeps.query.rows import Row
from sweeps.report.chart import Chart, at_reference, grouped, numbers, of_one_fit, of_reference
from sweeps.report.charts.learning import MAX_CURVES
from sweeps.report.colours import item_series
from sweeps.report.style import BLUE, GREY, Figure, label, legend, log_scale, panel
from sweeps.robustness.landscape import Landscape

MAX_CANDIDATES = 400
LABELLED = 16
_AXES = ("Terminus Frequency", "Parse Reliability")
_CUES = ("terminus_frequency", "parse_reliability")


def cues(landscape: Landscape) -> Iterator[Chart]:
    if "affix_counts" not in landscape.tables:
        return
    about: Any = {"scope": at_reference(landscape), "metrics": _CUES}
    for side in ("suffix", "prefix"):
        rest = f"AND side = '{side}'\nORDER BY n DESC, affix LIMIT {MAX_CANDIDATES}"
        sql = of_one_fit(landscape, "affix, terminus_frequency, parse_reliability, score", "affix_counts", rest)
        caption = f"The {MAX_CANDIDATES} commonest candidates in the largest sample, at the reference setting."
        yield Chart(
            {"Show": f"{side} candidates"},
            sql,
            _draw_candidates,
            caption,
            title=f"The cues of {side} candidates",
            **about,
        )
    columns = "item, size, " + ", ".join(f"\n  any_value(mean) FILTER (metric = '{cue}') AS {cue}" for cue in _CUES)
    sql = of_reference(landscape, columns, "curves", "AND item NOT NULL\nGROUP BY ALL ORDER BY item, size")
    caption = "Each item's mean cues as the corpus grows. The large mark is the largest size."
    draw = partial(_draw_trajectories, landscape)
    yield Chart({"Show": "trajectories"}, sql, draw, caption, _was_seen, "Cues as input grows", **about)


def _was_seen(row: Row) -> bool:
    return bool(row["terminus_frequency"])


def _draw_candidates(rows: list[Row]) -> Figure:
    figure, axes = panel(*_AXES, height=3.6)
    x, y, score = (numbers(rows, key) for key in ("terminus_frequency", "parse_reliability", "score"))
    handles = {
        "score above 0.5": axes.plot(x[score > 0.5], y[score > 0.5], "o", color=BLUE, markersize=5)[0],
        "the rest": axes.plot(x[score <= 0.5], y[score <= 0.5], "o", color=GREY, alpha=0.6, markersize=3, mew=0)[0],
    }
    log_scale(axes, "x")
    _annotate(axes, [(rows[best]["affix"], x[best], y[best]) for best in np.argsort(-score, kind="stable")[:LABELLED]])
    legend(figure, handles)
    return figure


def _annotate(axes: Axes, points: list[tuple[str, float, float]]) -> None:
    """A label that would cover an earlier one goes to the other side of its point, or is left out."""
    axes.margins(0.08)
    axes.autoscale_view()
    to_axes, taken = axes.transScale + axes.transLimits, list[tuple[float, float]]()
    for text, x, y in points:
        across, up = to_axes.transform((x, y))
        for side in (1, -1):
            if all(abs(across + side * 0.05 - left) > 0.1 or abs(up - height) > 0.055 for left, height in taken):
                taken.append((across + side * 0.05, up))
                align = "left" if side > 0 else "right"
                axes.annotate(label(text), (x, y), (5 * side, 0), textcoords="offset points", va="center", ha=align)
                break


def _draw_trajectories(landscape: Landscape, rows: list[Row]) -> Figure:
    figure, axes = panel(*_AXES, height=3.6)
    by_item, handles = grouped(rows, "item"), {}
    for item in [item for item in landscape.criteria.labels if item in by_item][:MAX_CURVES]:
        x, y = (numbers(by_item[item], key) for key in _CUES)
        handles[item] = axes.plot(x, y, markersize=3, linewidth=1, **item_series(landscape, item))[0]
        axes.plot(x[-1], y[-1], markersize=8, **item_series(landscape, item))
    log_scale(axes, "x")
    legend(figure, handles)
    return figure
