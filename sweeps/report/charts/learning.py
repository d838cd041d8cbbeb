"""Figures of the reference setting as the corpus grows."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch, Rectangle

from storage.views.names import literal
from sweeps.orders.findings import pieces_of
from sweeps.query.rows import Row
from sweeps.report.chart import Chart, grouped, numbers, of_reference
from sweeps.report.style import (
    BLUE,
    GREY,
    Figure,
    banded_line,
    legend,
    log_scale,
    named_ticks,
    panel,
    series,
)
from sweeps.robustness.landscape import Landscape
from sweeps.robustness.questions.findings import workable

MAX_CURVES = 14
MAX_FINDINGS = 40


def _curves_sql(landscape: Landscape) -> str:
    columns = "item, size, mean, se, n, found.onset, found.status"
    shared = "sweep, setting, item, metric"
    view = f"curves JOIN (SELECT {shared}, onset, status FROM onsets) AS found USING ({shared})"
    return of_reference(landscape, columns, view, f"AND metric = {literal(str(landscape.metric))}\nORDER BY item, size")


def curves(landscape: Landscape) -> Iterator[Chart]:
    labels = landscape.criteria.labels
    expected = [labels[item] for item in landscape.criteria.order]
    everything = list(dict.fromkeys([*expected, *labels]))
    sets = {"expected order": expected[:MAX_CURVES]} if 0 < len(expected) < len(labels) else {}
    for first in range(0, min(len(labels), 4 * MAX_CURVES), MAX_CURVES):
        part = everything[first : first + MAX_CURVES]
        sets["all" if len(part) == len(labels) else f"{first + 1} to {first + len(part)}"] = part
    for name, items in sets.items():
        caption = (
            "Means over replicates at the reference setting, with bands of one standard error where there are "
            "several. The dashed line is the threshold, and a dotted line drops from each onset."
        )
        yield Chart({"Items": name}, _curves_sql(landscape), partial(_draw_curves, landscape, items), caption)


def _draw_curves(landscape: Landscape, items: list[str], rows: list[Row]) -> Figure:
    figure, axes = panel(landscape.unit.capitalize(), str(landscape.metric))
    by_item, handles, threshold = grouped(rows, "item"), {}, landscape.criteria.threshold
    for number, item in enumerate(items):
        status = by_item[item][0]["status"] if by_item[item] else "incomplete"
        handles[item if status == "crossed" else f"{item}: {status}"] = banded_line(axes, by_item[item], "size", number)
    axes.axhline(threshold, color=GREY, linestyle="--", linewidth=1)
    bottom = axes.get_ylim()[0]
    for number, item in enumerate(items):
        if by_item[item] and (onset := by_item[item][0]["onset"]):
            axes.vlines(onset, bottom, threshold, color=series(number)["color"], linestyle=":")
    axes.set_ylim(bottom=bottom)
    log_scale(axes, "x", landscape.sizes)
    legend(figure, handles)
    return figure


def findings(landscape: Landscape) -> Iterator[Chart]:
    if 0 < len(landscape.criteria.findings) <= MAX_FINDINGS and not np.isnan(
        landscape.fits_findings[landscape.reference]
    ):
        caption = (
            f"Where the mean {landscape.metric} at the reference setting agrees with each finding. A frame marks the "
            "sizes that an age can take in a mapping that fits every finding. With no frame, there is no such mapping."
        )
        yield Chart({}, _curves_sql(landscape), partial(_draw_findings, landscape), caption)


def _draw_findings(landscape: Landscape, rows: list[Row]) -> Figure:
    criteria, by_item, sizes = landscape.criteria, grouped(rows, "item"), landscape.sizes
    means = np.full((len(criteria.labels), len(sizes)), np.nan)  # an item that no finding names may have failed
    for item, name in enumerate(criteria.labels):
        means[item, [sizes.index(row["size"]) for row in by_item[name]]] = numbers(by_item[name], "mean")
    edges, agrees = pieces_of(means, sizes, criteria)
    if len(sizes) == 1:
        edges = edges * [0.9, 1.1]
    figure, axes = panel(landscape.unit.capitalize(), height=1.3 + 0.3 * len(agrees))
    colours, lines = ("#F6D8C3", "#A9D3EE"), np.arange(len(agrees) + 1) - 0.5
    axes.pcolormesh(edges, lines, agrees, cmap=ListedColormap(colours), vmin=0, vmax=1)
    axes.hlines(lines, edges[0], edges[-1], color="white")
    ages = [months for months, _, _ in criteria.findings]
    for months, works in zip(criteria.ages, workable(agrees, criteria.findings), strict=True):
        for low, high in edges[np.flatnonzero(np.diff(works, prepend=False, append=False))].reshape(-1, 2):
            corner = (low, ages.index(months) - 0.5)
            axes.add_patch(
                Rectangle(corner, high - low, ages.count(months), fill=False, color=BLUE, lw=2, clip_on=False)
            )
    axes.set(xlim=edges[[0, -1]], ylim=lines[[0, -1]])
    names = [
        f"{age:g} months: {criteria.labels[item]} {'yes' if seen else 'no'}" for age, item, seen in criteria.findings
    ]
    named_ticks(axes.yaxis, names)
    log_scale(axes, "x", sizes)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    keys = [Patch(color=colour) for colour in colours[::-1]]
    figure.outside_legend("upper", "right", keys, ["agrees with the infants", "does not"], ncols=2)
    return figure
