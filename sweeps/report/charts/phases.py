"""The map over two parameters: of orderings, verdicts or any number."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from learners.data.ragged import Array
from sweeps.query.rows import Row
from sweeps.report.chart import Chart, group_title, numbers
from sweeps.report.charts.planes import MAX_SCATTERED, ORDERING, Plane, Shading, drawn_factors, place_of
from sweeps.report.colours import INCOMPLETE_COLOUR, VERDICT_COLOURS, ordering_colours
from sweeps.report.style import GREY, PALE, Figure, fixed_ticks, legend, log_scale, named_ticks, panel
from sweeps.robustness.factors import Factor
from sweeps.robustness.landscape import Landscape
from sweeps.wording import assignments, listed, percent, spelt

MAX_FACTORS = 6
MAX_VECTOR_CELLS = 300
SHADES = 5  # in the legend of a number
_STAR: Any = {"marker": "*", "markersize": 13, "mfc": "white", "mec": "black", "linestyle": "", "clip_on": False}
_DOT: Any = {"marker": "o", "markersize": 2.5, "mfc": "white", "mec": "black", "mew": 0.4, "linestyle": ""}


def phase_maps(landscape: Landscape) -> Iterator[Chart]:
    factors, drawn = landscape.factors[:MAX_FACTORS], tuple(landscape.once(drawn_factors))
    for chosen in combinations(factors, min(len(factors), 2)) if factors else ():
        yield map_of(Plane(landscape, readable_axes(chosen), drawn), ORDERING, landscape.reference)


def readable_axes(factors: tuple[Factor, ...]) -> tuple[Factor, ...]:
    """Names read best on the y axis."""
    return tuple(sorted(factors, key=lambda factor: 0 if factor.is_numeric else len(factor.levels)))


def map_of(plane: Plane, shading: Shading, starred: int) -> Chart:
    """The star marks that setting, if it lies on the plane."""
    names = [factor.name for factor in plane.axes]
    subject = {"ordering": "Orderings", "verdict": "Verdicts"}[shading.name] if shading.scale == "names" else None
    subject = subject or (shading.name if shading.view == "curves" else shading.name.capitalize())
    return Chart(
        {"Parameters": " × ".join(names)},
        plane.sql(shading),
        partial(_draw, plane, shading, starred if plane.settings[starred] else None),
        " ".join(_caption(plane, shading)),
        title=f"{subject} over {listed(names)}",
        scope="; ".join(_scope(plane)),
    )


def _scope(plane: Plane) -> Iterator[str]:
    landscape = plane.landscape
    yield group_title(landscape)
    held = {factor.name: factor.at(landscape.reference) for factor in landscape.factors if factor not in plane.free}
    if landscape.seed_count > 1 and not plane.pools_seeds:
        held["seed"] = landscape.reference_row["seed"]
    if held:
        yield assignments(held)
    if pooled := [*(factor.name for factor in plane.pooled), *(["seed"] if plane.pools_seeds else [])]:
        yield f"all values of {listed(pooled)}"
    for factor, ends in plane.bounds.items():
        yield f"{factor.name} from {' to '.join(spelt(factor.levels[end]) for end in ends)}"


def _caption(plane: Plane, shading: Shading) -> Iterator[str]:
    if plane.is_scattered:
        yield f"{MAX_SCATTERED:,} points of the design, at random." if plane.last_point else "The points of the design."
        if others := [each.name for each in plane.drawn if each not in plane.axes]:
            yield f"They also differ in {listed(others)}."
    for factor, shown in plane.thinned.items():
        yield f"It shows {len(shown):,} values of {factor.name}, at even steps."
    if plane.is_pooled:
        summary = f"commonest {shading.name}" if shading.scale == "names" else "mean"
        yield f"Each place has the {summary} of the settings that lie there."
    elif not plane.is_scattered:
        yield "Each cell is one setting."
    if plane.compares_seeds(shading):
        yield f"A dot marks where most of the {plane.landscape.seed_count} seeds give another {shading.name}."
    if shading is ORDERING:
        yield "Brackets mean never acquired."


def _draw(plane: Plane, shading: Shading, starred: int | None, rows: list[Row]) -> Figure:
    pair, is_strip = plane.axes, len(plane.axes) == 1
    figure, axes = panel(pair[0].name, "" if is_strip else pair[1].name, _height(pair))
    values, scale, handles = (_named if shading.scale == "names" else _numeric)(plane, shading, rows)
    scale["rasterized"] = len(rows) > MAX_VECTOR_CELLS
    places = [np.zeros(len(rows))] * 2
    for side, (factor, codes) in enumerate(zip(pair, plane.codes(rows), strict=True)):
        places[side] = numbers(rows, "xy"[side]) if factor.is_numeric else codes
    if plane.is_scattered:
        axes.scatter(places[0], places[1], 12, values, edgecolor="#00000030", lw=0.3, plotnonfinite=True, **scale)
    else:
        (xs, columns), (ys, lines) = (np.unique(side, return_inverse=True) for side in places)
        cells = np.full((len(ys), len(xs)), np.nan)
        cells[lines, columns] = values
        logs = [factor.is_logarithmic for factor in pair] + [False]
        axes.pcolormesh(cell_edges(xs, logs[0]), cell_edges(ys, logs[1]), cells, **scale)
    _label_axes(axes, pair)
    if unusual := [place for place, row in enumerate(rows) if row.get("is_unusual")]:
        dots = axes.plot(*(side[unusual] for side in places), rasterized=len(unusual) > MAX_VECTOR_CELLS, **_DOT)
        handles["most seeds differ"] = dots[0]
    if starred is not None:
        star = [place_of(factor, factor.codes[starred]) for factor in pair] + [0]
        handles["reference setting"] = axes.plot(*star[:2], **_STAR)[0]
    legend(figure, handles)
    return figure


def _named(plane: Plane, shading: Shading, rows: list[Row]) -> tuple[Array, dict[str, Any], dict[str, Any]]:
    """Returns each row's value, how values become colours, and the legend."""
    shown = [row["value"] for row in rows]
    colours: dict[Any, str]
    if shading is ORDERING:
        colours = ordering_colours(plane.landscape, shown)
    else:
        colours = {verdict: colour for verdict, colour in VERDICT_COLOURS.items() if verdict in shown}
    position = {name: place for place, name in enumerate(colours)}
    values = np.array([position.get(name, len(colours)) for name in shown])
    handles = {name or "incomplete": Patch(fc=colour, ec=PALE) for name, colour in colours.items()}
    handles |= {"other orderings": Patch(color=PALE)} if (values == len(colours)).any() else {}
    return (
        values,
        {"cmap": ListedColormap([*colours.values(), PALE]), "vmin": -0.5, "vmax": len(colours) + 0.5},
        handles,
    )


def _numeric(_: Plane, shading: Shading, rows: list[Row]) -> tuple[Array, dict[str, Any], dict[str, Any]]:
    values, palette = numbers(rows, "value"), matplotlib.colormaps["viridis"].with_extremes(bad=INCOMPLETE_COLOUR)
    known = values[np.isfinite(values)]
    low, high = (0, 1) if shading.scale == "share" or not len(known) else (known.min(), known.max())
    norm = Normalize(low, high)
    shades = np.array(MaxNLocator(SHADES).tick_values(low, high) if low < high else [low])
    if shading.scale == "log" and (least := known[known > 0].min(initial=high)) < high / 100:
        norm, values = LogNorm(least, high), np.maximum(values, least)  # 0 looks like the least
        shades = 10.0 ** np.array(MaxNLocator(SHADES, integer=True).tick_values(*np.log10([least, high])))
    handles = {
        percent(shade) if shading.scale == "share" else spelt(float(shade)): Patch(color=palette(norm(shade)))
        for shade in shades[(low <= shades) & (shades <= high)]
        if len(known)
    }
    handles |= {"no value": Patch(fc=INCOMPLETE_COLOUR, ec=GREY)} if len(known) < len(values) else {}
    return values, {"cmap": palette, "norm": norm}, handles


def _height(pair: tuple[Factor, ...]) -> float:
    if len(pair) == 1:
        return 1.4
    return 3.6 if pair[1].is_numeric else max(1.8, 0.8 + 0.25 * len(pair[1].levels))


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
