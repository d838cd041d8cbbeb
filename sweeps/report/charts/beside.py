"""One curve of each of several settings, which may be of any learners, corpora and sweeps."""

from collections.abc import Mapping
from functools import partial

from sweeps.query.rows import Row
from sweeps.report.chart import Chart, grouped, numbers, of_reference
from sweeps.report.charts.planes import measure_condition, measure_name
from sweeps.report.style import BLUE, GREY, PALE, Figure, banded_line, legend, log_scale, named_ticks, panel, series
from sweeps.robustness.landscape import Landscape


def curve_sql(number: int, landscape: Landscape, metric: str, item: str | None) -> str:
    return of_reference(landscape, f"{number} AS line, size, mean, se", "curves", measure_condition(metric, item))


def side_by_side(landscapes: Mapping[str, Landscape], metric: str, item: str | None) -> Chart:
    """Takes a name for the reference of each landscape."""
    queries = [curve_sql(number, each, metric, item) for number, each in enumerate(landscapes.values())]
    thresholds = {each.criteria.threshold for each in landscapes.values() if each.metric == metric and item}
    threshold = thresholds.pop() if len(thresholds) == 1 else None
    caption = "Means over replicates, with one standard error where there are several."
    return Chart(
        {},
        "\nUNION ALL\n".join(queries),
        partial(_draw, landscapes, metric, threshold),
        caption if threshold is None else f"{caption} The dashed line is the threshold.",
        _has_a_mean,
        title=measure_name(metric, item),
        metrics=(metric,),
    )


def _has_a_mean(row: Row) -> bool:
    return row["mean"] is not None


def _draw(landscapes: Mapping[str, Landscape], metric: str, threshold: float | None, rows: list[Row]) -> Figure:
    names, lines = list(landscapes), grouped(sorted(rows, key=lambda row: (row["line"], row["size"])), "line")
    sizes = sorted({row["size"] for row in rows})
    if len(sizes) == 1:
        figure, axes = panel(metric, height=0.8 + 0.3 * len(lines))
        dots = [row for (row,) in lines.values()]
        axes.errorbar(numbers(dots, "mean"), range(len(dots)), xerr=numbers(dots, "se"), fmt="o", color=BLUE)
        for place in range(len(dots)):
            axes.axhline(place, color=PALE, linewidth=0.5, zorder=0)
        named_ticks(axes.yaxis, [names[line] for line in lines])
        axes.set_ylim(len(dots) - 0.5, -0.5)
    else:
        units = " or ".join(dict.fromkeys(each.unit for each in landscapes.values()))
        figure, axes = panel(units.capitalize(), metric)
        handles = {names[line]: banded_line(axes, own, "size", series(line)) for line, own in lines.items()}
        log_scale(axes, "x", sizes)
        legend(figure, handles if len(names) > 1 else {})
    if threshold is not None:
        (axes.axvline if len(sizes) == 1 else axes.axhline)(threshold, color=GREY, linestyle="--", linewidth=1)
    return figure
