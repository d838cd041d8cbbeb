"""Places the panels of a finished figure as matplotlib's constrained layout would, with a fraction of the measuring."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.legend import Legend
from matplotlib.offsetbox import OffsetBox
from matplotlib.transforms import Bbox

from learners.data.ragged import Array
from sweeps.report.rendering.scale import POINTS_PER_INCH, Scale
from sweeps.report.style import Figure

PAD = 3.0  # points around each panel's labels
LEAST_PANEL_SHARE = 0.1  # of the figure, however much its labels take
PASSES = 2  # a panel's ticks depend on its size


class Margins(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float


def fix_layout(figure: Figure, renderer: RendererBase, tick_boxes: dict[tuple, Array]) -> None:
    """Afterwards the figure no longer adapts to changes. The renderer measures in points."""
    figure.set_dpi(POINTS_PER_INCH)
    for legend in figure.legends:
        _measure_entries_once(legend)
    free = _free_space(figure, renderer)
    figure.set_layout_engine(None)
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            axes.add_artist(Scale(axis, tick_boxes))
            axis.set_visible(False)
    grid: Any = figure.axes[0].get_gridspec()
    for _ in range(PASSES):
        margins = np.full((grid.nrows, grid.ncols, 4), PAD)  # the last row may have a gap
        margins.reshape(-1, 4)[: len(figure.axes)] += [_margins(axes, renderer) for axes in figure.axes]
        left, _, right, _ = margins.max(axis=0).T
        _, bottom, _, top = margins.max(axis=1)[::-1].T
        columns = _spans(free.x0, free.x1, left, right, grid.get_width_ratios())
        rows = _spans(free.y0, free.y1, bottom, top, grid.get_height_ratios()[::-1])[::-1]
        for axes, (row, column) in zip(figure.axes, np.ndindex(grid.nrows, grid.ncols), strict=False):
            axes.set_position(Bbox(np.transpose([columns[column], rows[row]]) / figure.bbox.size))


def _measure_entries_once(legend: Legend) -> None:
    """Otherwise each of the nested boxes around a text measures it anew."""
    boxes: list[Any] = legend.findobj(OffsetBox)
    for box in boxes:
        box.get_bbox = cache(box.get_bbox)  # for each renderer


def _free_space(figure: Figure, renderer: RendererBase) -> Bbox:
    """What the title and the legend leave."""
    engine: Any = figure.get_layout_engine()
    free = Bbox.from_bounds(*engine.get()["rect"]).transformed(figure.transFigure)
    for legend in figure.legends:
        free.y0 += legend.get_window_extent(renderer).height + 2 * PAD
    return free


def _spans(start: float, end: float, before: Array, after: Array, ratios: list[float]) -> Array:
    """Where each of a line of panels starts and ends, given the margins before and after each."""
    room = max(end - start - before.sum() - after.sum(), LEAST_PANEL_SHARE * end)
    lengths = room * np.divide(ratios, sum(ratios))
    ends = start + np.cumsum(before + lengths + after) - after
    return np.transpose([ends - lengths, ends])


def _margins(axes: Axes, renderer: RendererBase) -> Margins:
    """How far a panel's labels reach beyond it."""
    boxes = [scale.arrange(renderer) for scale in axes.artists if isinstance(scale, Scale)]
    boxes += [text.get_window_extent(renderer) for text in axes.texts if text.get_in_layout()]
    boxes += [line.get_window_extent(renderer) for line in axes.lines if not line.get_clip_on()]
    whole, panel = Bbox.union(boxes), axes.bbox
    top = max(whole.y1, axes.title.get_window_extent(renderer).y1) if axes.get_title() else whole.y1
    return Margins(panel.x0 - whole.x0, panel.y0 - whole.y0, whole.x1 - panel.x1, top - panel.y1)
