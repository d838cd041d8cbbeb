"""Figures of the models: their ranking, their posteriors and their predictions."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from storage.views.names import literal
from sweeps.query.rows import Row, among
from sweeps.report.chart import Chart, group_title, grouped, numbers, of_group
from sweeps.report.charts.phases import cell_edges
from sweeps.report.style import (
    BLUE,
    GREY,
    HEIGHT,
    PALE,
    WIDTH,
    Figure,
    canvas,
    cell_text,
    label,
    legend,
    log_scale,
    named_ticks,
    panel,
)
from sweeps.robustness.evidence.comparison import Comparison
from sweeps.robustness.evidence.hypotheses import Hypothesis

MAX_RANKED = 30
MAX_DRAWN_MODELS = 4
MAX_ITEMS = 30


def ranking(comparison: Comparison) -> Iterator[Chart]:
    if len(comparison.models) > 1 and not comparison.obstacle:
        names = ", ".join(comparison.varying)
        title = f"model || coalesce(' (' || nullif(concat_ws(', ', {names}), '') || ')', '')" if names else "model"
        landscapes = dict.fromkeys(model.landscape for model in comparison.models)
        chosen = [among("sweep", dict.fromkeys(each.sweep.name for each in landscapes))]
        chosen.append(among("corpus", dict.fromkeys(each.group["corpus"] for each in landscapes)))
        sql = (
            f"SELECT {title} AS title, bayes_factor, bayes_factor * error / evidence AS error\nFROM evidence\n"
            f"WHERE {' AND '.join(chosen)} AND bayes_factor > 0 ORDER BY bayes_factor DESC, title LIMIT {MAX_RANKED}"
        )
        caption = (
            f"How much better than chance each model explains the findings, with one standard error, for up to "
            f"{MAX_RANKED} models. Within the grey band there is too little to choose between a model and chance."
        )
        yield Chart({}, sql, _draw_ranking, caption, title="How well each model explains the infants")


def _draw_ranking(rows: list[Row]) -> Figure:
    figure, axes = panel("Bayes factor against chance", height=0.7 + 0.22 * len(rows))
    factors, errors = numbers(rows, "bayes_factor"), np.nan_to_num(numbers(rows, "error"))
    axes.axvspan(1 / 3, 3, color="#EEEEEE")
    axes.axvline(1, color=GREY, linewidth=1)
    lengths = [np.minimum(errors, 0.9 * factors), errors]  # a log scale has no 0
    axes.errorbar(factors, range(len(rows)), xerr=lengths, fmt="o", color=BLUE)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    log_scale(axes, "x")
    named_ticks(axes.yaxis, [row["title"] for row in rows])
    return figure


def _drawn(models: list[Hypothesis]) -> list[Hypothesis]:
    """The best of all, and the best of each group."""
    best = {model.landscape: model for model in reversed(models)}.values()
    return [model for rank, model in enumerate(models) if rank < MAX_DRAWN_MODELS or model in best]


def _of_one(model: Hypothesis, sql: str, draw: Any, caption: str, title: str) -> Chart:
    name = f"{model.name} ({model.input})" if model.input else model.name
    own = group_title(model.landscape)
    scope = own if name == model.landscape.group["learner"] else f"{name}; {own}"
    return Chart({"Model": name}, sql, draw, caption, title=title, scope=scope, group=model.landscape)


def _of_model(model: Hypothesis, columns: str, view: str) -> str:
    own = f"AND model = {literal(model.name)}" + (f" AND input = {literal(model.input)}" if model.input else "")
    return of_group(model.landscape, columns, view, own)


def posteriors(comparison: Comparison) -> Iterator[Chart]:
    caption = (
        "The posterior over each pair of parameters, as a multiple of the prior. Other parameters and seeds are "
        "averaged over."
    )
    for model in _drawn([each for each in comparison.models if len(each.numeric_factors) > 1]):
        sql = _of_model(model, "parameter, other, x, y, share / prior AS ratio", "posterior_maps")
        yield _of_one(model, sql, partial(_draw_posteriors, model), caption, "Parameters that the findings favour")


def _draw_posteriors(model: Hypothesis, rows: list[Row]) -> Figure:
    pairs = grouped((row | {"pair": (row["parameter"], row["other"])} for row in rows), "pair")
    shape = -(-len(pairs) // 2), min(len(pairs), 2)
    figure = canvas(max(HEIGHT * (len(pairs) == 1), 2.1 * shape[0]))
    grid = figure.add_gridspec(*shape)
    panels = [figure.add_subplot(grid[place]) for place in range(len(pairs))]
    highest = numbers(rows, "ratio").max()
    is_logarithmic = {factor.name: factor.is_logarithmic for factor in model.factors}
    for axes, (pair, own) in zip(panels, pairs.items(), strict=True):
        (xs, columns), (ys, lines) = (np.unique(numbers(own, side), return_inverse=True) for side in "xy")
        cells = np.full((len(ys), len(xs)), np.nan)
        cells[lines, columns] = numbers(own, "ratio")
        edges = (cell_edges(centres, is_logarithmic[name]) for centres, name in zip((xs, ys), pair, strict=True))
        mesh = axes.pcolormesh(*edges, cells, cmap="Blues", vmin=0, vmax=highest, rasterized=True)
        axes.set(xlabel=label(pair[0]), ylabel=label(pair[1]))
        for side, name in zip("xy", pair, strict=True):
            if is_logarithmic[name]:
                log_scale(axes, side)
    shades = MaxNLocator(5).tick_values(0, highest)
    keys = {f"{each:g}": Patch(fc=mesh.cmap(each / highest), ec=PALE) for each in shades[shades <= highest]}
    legend(figure, keys, "Times the prior")
    return figure


def predictions(comparison: Comparison) -> Iterator[Chart]:
    caption = (
        "The probability that infants detect each item, given all the findings. Where they have been tested, "
        "a cell says whether they did. The other cells are predictions."
    )
    for model in _drawn(comparison.models):
        sql = _of_model(model, "item, months, probability, finding", "predictions") + " AND probability NOT NULL"
        yield _of_one(model, sql, _draw_predictions, caption, "Probability that infants detect each item")


def _draw_predictions(rows: list[Row]) -> Figure:
    items, ages = list(grouped(rows, "item"))[:MAX_ITEMS], sorted(grouped(rows, "months"))
    figure, axes = panel("Months", height=0.6 + 0.25 * len(items), width=max(WIDTH, 1 + 0.8 * len(ages)))
    cells = np.full((len(items), len(ages)), np.nan)
    for row in rows:
        if row["item"] in items:
            line, column, is_tested = items.index(row["item"]), ages.index(row["months"]), row["finding"] is not None
            cells[line, column] = probability = row["probability"]
            text = f"{probability:.2f}" + (f" {'yes' if row['finding'] else 'no'}" if is_tested else "")
            looks = {"color": "white" if probability > 0.6 else "black", "weight": "bold" if is_tested else "normal"}
            cell_text(axes, column, line, text, **looks)
    edges = (np.arange(count + 1) - 0.5 for count in cells.shape[::-1])
    axes.pcolormesh(*edges, cells, cmap="Blues", vmin=0, vmax=1, edgecolor="white")
    named_ticks(axes.xaxis, ages)
    named_ticks(axes.yaxis, items)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    return figure
