"""The map of orderings over two parameters."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from learners.data.ragged import Array
from sweeps.orders.onsets import HOLDS
from sweeps.query.rows import Row
from sweeps.report.chart import Chart, grouped, level_sql, of_group, others_at_reference
from sweeps.report.style import AREA_COLOURS, PALE, Figure, fixed_ticks, legend, log_scale, named_ticks, panel
from sweeps.robustness.factors import Factor
from sweeps.robustness.landscape import Landscape

MAX_FACTORS = 6
MAX_SCATTERED = 4_000
MAX_VECTOR_CELLS = 300
INCOMPLETE_COLOUR = "#FFFFFF"


def phase_maps(landscape: Landscape) -> Iterator[Chart]:
    factors = landscape.factors[:MAX_FACTORS]
    for chosen in combinations(factors, min(len(factors), 2)) if factors else ():
        # Names read best on the y axis.
        pair = tuple(sorted(chosen, key=lambda factor: 0 if factor.is_numeric else len(factor.levels)))
        places = ", ".join(
            f"{level_sql(landscape, factor, 'orders')} AS {axis}" for factor, axis in zip(pair, "xy", strict=False)
        )
        if landscape.is_designed:
            rest = f"AND seed = {landscape.reference_row['seed']} AND in_shares ORDER BY point LIMIT {MAX_SCATTERED}"
            sql = of_group(landscape, f"{places}, ordering", "orders", rest)
            caption = f"Up to {MAX_SCATTERED:,} points of the design, whatever their other parameters."
        else:
            rest = f"{others_at_reference(landscape, pair, 'orders')}GROUP BY ALL"
            sql = of_group(landscape, f"{places}, mode(ordering ORDER BY ordering) AS ordering", "orders", rest)
            caption = "Other parameters are at the reference setting. With several seeds, the commonest ordering shows."
        choices = {"Parameters": " × ".join(factor.name for factor in pair)}
        yield Chart(choices, sql, partial(_draw, landscape, pair), f"{caption} Brackets mean never acquired.")


def ordering_colours(landscape: Landscape, shown: list[str | None]) -> dict[str | None, str]:
    """An ordering keeps its colour in every figure if it is among the commonest. The first colour means `holds`."""
    spellings, which = landscape.orderings
    holding = [spellings[ordering] for ordering in which[landscape.verdicts == HOLDS][:1]]
    others = [ordering for ordering in landscape.terrain.commonest_orderings if ordering not in holding]
    colours: dict[str | None, str] = dict(zip([*(holding or [""]), *others], AREA_COLOURS, strict=False))
    spare = [colour for ordering, colour in list(colours.items())[:0:-1] if ordering not in shown]
    colours |= dict(zip([each for each in others if each in shown and each not in colours], spare, strict=False))
    return {ordering: colour for ordering, colour in (colours | {None: INCOMPLETE_COLOUR}).items() if ordering in shown}


def _draw(landscape: Landscape, pair: tuple[Factor, ...], rows: list[Row]) -> Figure:
    is_strip = len(pair) == 1
    figure, axes = panel(pair[0].name, "" if is_strip else pair[1].name, _height(pair), 8.0)
    colours = ordering_colours(landscape, list(grouped(rows, "ordering")))
    palette, position = ListedColormap([*colours.values(), PALE]), {name: n for n, name in enumerate(colours)}
    values = np.array([position.get(row["ordering"], len(colours)) for row in rows])
    codes, centres = [np.zeros(len(rows), int)] * 2, [np.zeros(1)] * 2
    reference = [0.0, 0.0]
    for side, factor in enumerate(pair):
        level_of = {level: code for code, level in enumerate(factor.levels)}
        codes[side] = np.array([level_of[row["xy"[side]]] for row in rows])
        centres[side] = np.array(factor.levels if factor.is_numeric else range(len(factor.levels)), float)
        reference[side] = centres[side][factor.codes[landscape.reference]]
    scale: Any = {"cmap": palette, "vmin": -0.5, "vmax": len(colours) + 0.5, "rasterized": len(rows) > MAX_VECTOR_CELLS}
    if landscape.is_designed:
        axes.scatter(centres[0][codes[0]], centres[1][codes[1]], 12, values, edgecolor="#00000030", lw=0.3, **scale)
    else:
        used = [np.unique(side, return_inverse=True) for side in codes]
        cells = np.full((len(used[1][0]), len(used[0][0])), np.nan)
        cells[used[1][1], used[0][1]] = values
        logs = [factor.is_logarithmic for factor in pair] + [False]
        axes.pcolormesh(*(cell_edges(centres[side][used[side][0]], logs[side]) for side in (0, 1)), cells, **scale)
    _label_axes(axes, pair)
    handles: dict[str, Any] = {name or "incomplete": Patch(fc=colour, ec=PALE) for name, colour in colours.items()}
    handles |= {"other orderings": Patch(color=PALE)} if (values == len(colours)).any() else {}
    star: Any = {"marker": "*", "markersize": 14, "mfc": "white", "mec": "black", "linestyle": "", "clip_on": False}
    legend(figure, handles | {"reference setting": axes.plot(*reference, **star)[0]})
    return figure


def _height(pair: tuple[Factor, ...]) -> float:
    if len(pair) == 1:
        return 2.4
    return 4.2 if pair[1].is_numeric else max(2.6, 1.2 + 0.25 * len(pair[1].levels))


def cell_edges(centres: Array, is_logarithmic: bool) -> Array:
    places = np.log(centres) if is_logarithmic else centres
    steps = np.diff(places) if len(places) > 1 else np.ones(1)
    edges = np.concatenate([[places[0] - steps[0] / 2], (places[1:] + places[:-1]) / 2, [places[-1] + steps[-1] / 2]])
    return np.exp(edges) if is_logarithmic else edges


def _label_axes(axes: Axes, pair: tuple[Factor, ...]) -> None:
    if len(pair) == 1:
        axes.set_yticks([])
    for factor, side in zip(pair, "xy", strict=False):
        axis = getattr(axes, f"{side}axis")
        if factor.is_logarithmic:
            log_scale(axes, side, factor.levels)
        elif not factor.is_numeric:
            named_ticks(axis, factor.levels)
        elif len(factor.levels) <= 7:
            fixed_ticks(axis, factor.levels)
