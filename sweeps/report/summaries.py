"""Figures of the robustness tables."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.ticker import PercentFormatter

from sweeps.models.columns import GROUPING
from sweeps.query.rows import Row
from sweeps.report.chart import Chart, grouped, numbers, of_group
from sweeps.report.phases import ordering_colours
from sweeps.report.style import BLUE, GREY, ORANGE, PALE, WIDTH, Figure, canvas, cell_text, label, named_ticks, panel
from sweeps.robustness.answers import Robustness
from sweeps.robustness.landscape import Landscape
from sweeps.wording import percent

MAX_ORDERINGS = 15
MAX_MATRIX_ITEMS = 16
_CHOICES = (*GROUPING, "front_end", "metric", "threshold", "crossing")


def census(landscape: Landscape) -> Iterator[Chart]:
    if landscape.count > 1:
        sql = of_group(landscape, "ordering, share", "census", f"ORDER BY share DESC, ordering LIMIT {MAX_ORDERINGS}")
        caption = f"The commonest orderings, at most {MAX_ORDERINGS}. A model that can give any order explains little."
        yield Chart({}, sql, partial(_draw_census, landscape), caption)


def _draw_census(landscape: Landscape, rows: list[Row]) -> Figure:
    figure, axes = panel("Share of the points", height=0.9 + 0.27 * len(rows))
    colours = ordering_colours(landscape, [row["ordering"] for row in rows])
    fills = [colours.get(row["ordering"], PALE) for row in rows]
    bars = axes.barh(range(len(rows)), numbers(rows, "share"), color=fills, edgecolor=GREY, linewidth=0.3)
    axes.bar_label(bars, [percent(row["share"]) for row in rows], padding=3, size=8)
    named_ticks(axes.yaxis, [row["ordering"] or "incomplete" for row in rows])
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.margins(x=0.12, y=0.02)
    axes.invert_yaxis()
    return figure


def pairs(landscape: Landscape) -> Iterator[Chart]:
    caption = "The share of points in which the row's item comes strictly before the column's. The rest are ties."
    yield Chart({}, of_group(landscape, "item, other, before, tied, after", "pairs"), _draw_pairs, caption)


def _draw_pairs(rows: list[Row]) -> Figure:
    items = list(dict.fromkeys(row[side] for row in rows for side in ("item", "other")))[:MAX_MATRIX_ITEMS]
    shares = np.full((len(items), len(items)), np.nan)
    for row in rows:
        if row["item"] in items and row["other"] in items:
            first, second = items.index(row["item"]), items.index(row["other"])
            shares[first, second], shares[second, first] = row["before"], row["after"]
    figure, axes = panel("comes before", height=1.6 + 0.33 * len(items), width=2.4 + 0.45 * len(items))
    edges = np.arange(len(items) + 1) - 0.5
    axes.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1, edgecolor="white")
    for (first, second), share in np.ndenumerate(shares):
        if first != second:
            ink = "white" if share > 0.6 else "black"
            cell_text(axes, second, first, f"{share:.0%}", size=8, color=ink)
    named_ticks(axes.xaxis, items)
    named_ticks(axes.yaxis, items)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    return figure


def sensitivity(landscape: Landscape) -> Iterator[Chart]:
    sql = of_group(
        landscape, "outcome, parameter, first_order, total, error", "sensitivity", "AND first_order NOT NULL"
    )
    caption = "Sobol's indices. Where the total far exceeds the first order, a parameter acts together with others."
    yield Chart({}, sql, _draw_sensitivity, caption)


def _draw_sensitivity(rows: list[Row]) -> Figure:
    outcomes = grouped(rows, "outcome")
    figure = canvas(1.5 + 0.45 * len(grouped(rows, "parameter")))
    panels = figure.subplots(1, len(outcomes), sharey=True, squeeze=False)[0]
    for axes, (outcome, own) in zip(panels, outcomes.items(), strict=True):
        places = np.arange(len(own))
        first = axes.barh(places - 0.2, numbers(own, "first_order"), 0.38, color=BLUE)
        total = axes.barh(places + 0.2, numbers(own, "total"), 0.38, xerr=numbers(own, "error"), color="#E69F00")
        title = {"holds": "Whether the order holds", "smallest_gap": "The smallest gap between onsets"}[outcome]
        axes.set(xlim=(0, max(1, axes.get_xlim()[1])), xlabel="Share of variance", ylim=(len(own) - 0.5, -0.5))
        axes.set_title(title, size=9.5)
        named_ticks(axes.yaxis, [row["parameter"] for row in own])
    figure.outside_legend("lower", "center", [first, total], ["first order", "total"], ncols=2)
    return figure


def specifications(robustness: Robustness) -> Iterator[Chart]:
    outcomes = "avg(smallest_gap) AS gap, min(smallest_gap) AS low, max(smallest_gap) AS high"
    holds = "avg(holds::INT) AS holds"
    rest = "AND smallest_gap NOT NULL\nGROUP BY ALL ORDER BY avg(smallest_gap), " + ", ".join(_CHOICES)
    sql = robustness.sweep.query(f"{', '.join(_CHOICES)},\n  {outcomes},\n  {holds}", "specifications", rest)
    caption = (
        "Each column is one way to analyse a reference setting, and the marks below it show which. The gap is the "
        "least between neighbours in the order, averaged over seeds; a line spans the seeds. Below 0 is a reversal."
    )
    yield Chart({}, sql, _draw_specifications, caption)


def _draw_specifications(rows: list[Row]) -> Figure:
    levels = {name: sorted({row[name] for row in rows} - {None}) for name in _CHOICES}
    lines = [(name, level) for name, own in levels.items() if len(own) > 1 for level in own]
    lower = 0.17 * len(lines) + 0.1
    figure = canvas(2.7 + lower, WIDTH + 1)
    top, bottom = figure.subplots(2, sharex=True, height_ratios=[2.2, lower])
    places, holds = np.arange(len(rows)), numbers(rows, "holds")
    top.vlines(places, numbers(rows, "low"), numbers(rows, "high"), color=PALE, linewidth=1)
    top.axhline(0, color=GREY, linewidth=0.8)
    size = float(np.clip(400 / len(rows), 2, 5))
    for name, chosen, colour, marker in [
        ("holds", holds == 1, BLUE, "o"),
        ("holds with some seeds", (holds > 0) & (holds < 1), "#E69F00", "s"),
        ("does not hold", holds == 0, ORANGE, "x"),
    ]:
        if chosen.any():
            top.plot(places[chosen], numbers(rows, "gap")[chosen], marker, color=colour, markersize=size, label=name)
    figure.outside_legend("upper", "right", ncols=3)
    top.set(ylabel="Smallest gap\n(doublings of size)", xticks=[])
    for line, (name, level) in enumerate(lines):
        taken = [place for place, row in enumerate(rows) if row[name] == level]
        shade = "black" if list(dict(lines)).index(name) % 2 else GREY
        bottom.plot(taken, [line] * len(taken), "|", color=shade, markersize=7, markeredgewidth=size / 2.5)
    named_ticks(bottom.yaxis, [f"{name.replace('_', ' ')}: {label(level)}" for name, level in lines])
    bottom.set(ylim=(len(lines) - 0.5, -0.5), xlabel=f"{len(rows):,} specifications")
    bottom.tick_params(labelsize=8)
    return figure
