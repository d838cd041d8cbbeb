"""Figures of the reference setting as the corpus grows."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch, Rectangle

from storage.views.names import literal
from sweeps.orders.findings import pieces_of
from sweeps.query.rows import Row
from sweeps.report.chart import Chart, at_reference, grouped, numbers, of_reference
from sweeps.report.colours import item_series
from sweeps.report.style import (
    BLUE,
    GREY,
    Figure,
    banded_line,
    legend,
    log_scale,
    named_ticks,
    panel,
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


def _chart(landscape: Landscape, choices: dict[str, str], draw: Any, caption: str, title: str) -> Chart:
    scope, metrics = at_reference(landscape), (str(landscape.metric),)
    return Chart(choices, _curves_sql(landscape), draw, caption, title=title, scope=scope, metrics=metrics)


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
            "several. The dashed line is the threshold, and a dotted line drops from each onset. An early item is "
            "above it from the start, and one marked never is not above it at the end."
        )
        yield _chart(landscape, {"Items": name}, partial(_draw_curves, landscape, items), caption, "Learning curves")


def _draw_curves(landscape: Landscape, items: list[str], rows: list[Row]) -> Figure:
    figure, axes = panel(landscape.unit.capitalize(), str(landscape.metric))
    by_item, handles, threshold = grouped(rows, "item"), {}, landscape.criteria.threshold
    for item in items:
        status = by_item[item][0]["status"] if by_item[item] else "incomplete"
        line = banded_line(axes, by_item[item], "size", item_series(landscape, item))
        handles[item if status == "crossed" else f"{item}: {status}"] = line
    axes.axhline(threshold, color=GREY, linestyle="--", linewidth=1)
    bottom, top = axes.get_ylim()
    for item in items:
        if by_item[item] and (onset := by_item[item][0]["onset"]):
            axes.vlines(onset, 2 * bottom - top, threshold, color=item_series(landscape, item)["color"], linestyle=":")
    axes.set_ylim(bottom, top)  # the dotted lines go further, since a facet may get a wider range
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
        yield _chart(landscape, {}, partial(_draw_findings, landscape), caption, "Agreement with each infant finding")


def _draw_findings(landscape: Landscape, rows: list[Row]) -> Figure:
    criteria, by_item, sizes = landscape.criteria, grouped(rows, "item"), landscape.sizes
    means = np.full((len(criteria.labels), len(sizes)), np.nan)  # an item that no finding names may have failed
    for item, name in enumerate(criteria.labels):
        means[item, [sizes.index(row["size"]) for row in by_item[name]]] = numbers(by_item[name], "mean")
    edges, agrees = pieces_of(means, sizes, criteria)
    if len(sizes) == 1:
        edges = edges * [0.9, 1.1]
    figure, axes = panel(landscape.unit.capitalize(), height=0.7 + 0.25 * len(agrees))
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
    legend(figure, {"agrees with the infants": Patch(color=colours[1]), "does not": Patch(color=colours[0])})
    return figure
