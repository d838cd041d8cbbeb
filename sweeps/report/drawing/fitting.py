"""Makes the labels and the legend of a drawing fit its width. Lengths are in ems, and heights grow as needed."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import AutoLocator, FixedFormatter

from sweeps.report.drawing.lettering import LINE_HEIGHT, ems, wrapped
from sweeps.report.style import Canvas, Key

USUAL_NAME = 12  # a width for which every drawing leaves room
MOST_NAME_SHARE = 0.55  # of the width
MARGIN = 4.5  # for an axis's numbers and its name
GAP = 0.6  # between the labels of two ticks
HANDLE, COLUMN_GAP, ROW_GAP = 2.3, 1.0, 0.3  # in a legend


def names_of(axis: Axis) -> FixedFormatter | None:
    formatter = axis.get_major_formatter()
    return formatter if isinstance(formatter, FixedFormatter) else None


def fit_labels(canvas: Canvas, width: float, height: float) -> float:
    """Returns the height that the panels need."""
    grid: Any = canvas.axes[0].get_gridspec()
    left, more = MARGIN, 0.0
    for axes in canvas.axes:
        if (names := names_of(axes.yaxis)) and axes.get_subplotspec().is_first_col():
            names.seq = [wrapped(name, MOST_NAME_SHARE * width) for name in names.seq]
            left = max(left, max(map(ems, names.seq)) + 2)
            lines = np.array([1 + name.count("\n") for name in names.seq])
            if lines.max() > 1:
                pitch = LINE_HEIGHT * (lines + np.roll(lines, 1)).max() / 2 + 0.15
                more += len(lines) * max(pitch - min((height - MARGIN) / len(lines), 2), 0)
    across, up = (width - left) / grid.ncols - 1, (height + more) / grid.nrows
    slanted = max(_slant(axes, across) for axes in canvas.axes)
    for axes in canvas.axes:
        # A name under a panel is centred on it, and may reach as far to the left as to the right.
        for text, room in [(axes.title, across), (axes.xaxis.label, across + 1), (axes.yaxis.label, up - 1)]:
            text.set_text("\n".join(wrapped(line, max(room, 6)) for line in text.get_text().split("\n")))
        for axis in (axes.xaxis, axes.yaxis):
            axis.get_major_ticks(1)  # later ticks copy its font, wherever they are made
            if not names_of(axis):
                _keep_apart(axis)
    return height + more + slanted


def _slant(axes: Axes, width: float) -> float:
    """Turns names along the x axis that would touch, and returns the height that they then add."""
    if not (names := names_of(axes.xaxis)):
        return 0
    slot, widest = width / len(names.seq), max(map(ems, names.seq))
    if widest + GAP <= slot:
        return 0
    names.seq = [wrapped(name, max(USUAL_NAME, widest / max(slot // LINE_HEIGHT, 1) + 3)) for name in names.seq]
    depth = LINE_HEIGHT * (1 + max(name.count("\n") for name in names.seq))
    angle = 40 if slot * math.sin(math.radians(40)) >= depth and widest <= USUAL_NAME else 90
    looks = {"rotation": angle, "ha": "right", "va": "center" if angle == 90 else "top", "rotation_mode": "anchor"}
    for tick in axes.xaxis.get_major_ticks():
        tick.label1.set(**looks)
    return max(map(ems, names.seq)) * math.sin(math.radians(angle)) - 1


def _keep_apart(axis: Axis) -> None:
    """The formatter keeps its class, on which `ticklabel_format` insists."""
    formatter: Any = axis.get_major_formatter()
    if type(locator := axis.get_major_locator()) is AutoLocator:
        locator.set_params(steps=[1, 2, 5, 10])
    if "format_ticks" not in vars(formatter):  # panels may share it
        formatter.format_ticks = partial(_thinned, formatter, axis)


def _thinned(formatter: Any, axis: Axis, places: Sequence[float]) -> list[str]:
    """The labels of these ticks, with only every second or third left if they would touch."""
    texts = type(formatter).format_ticks(formatter, places)
    is_across, (low, high) = axis is axis.axes.xaxis, axis.get_transform().transform(axis.get_view_interval())
    figure: Any = axis.get_figure()
    length = axis.axes.bbox.size[0 if is_across else 1] * 72 / figure.dpi / axis.majorTicks[0].label1.get_fontsize()
    shares = (axis.get_transform().transform(np.asarray(places, float)) - low) / (high - low)
    shown = [tick for tick, share in enumerate(shares.tolist()) if -1e-9 <= share <= 1 + 1e-9]
    sizes = np.array([ems(text) + GAP if is_across else LINE_HEIGHT for text in texts])
    for step in range(1, len(shown) + 1):
        kept = shown[::step]
        if (np.abs(np.diff(shares[kept])) * length >= (sizes[kept][1:] + sizes[kept][:-1]) / 2).all():
            return [text if tick in kept else "" for tick, text in enumerate(texts)]
    return texts


def add_legend(canvas: Any, key: Key, width: float) -> float:
    """It stands beneath the panels, in as many columns as fit. Returns its height."""
    labels = [wrapped(text, width - HANDLE - 2) for text in key.labels]
    for count in range(len(labels), 0, -1):
        columns = np.array_split(np.array(labels, object), count)
        if sum(max(map(ems, column)) + HANDLE + COLUMN_GAP for column in columns) <= width:
            break
    count = -(-len(labels) // len(columns[0]))  # the fewest that need no more rows
    spacing = {"handlelength": HANDLE - 0.5, "handletextpad": 0.5, "columnspacing": COLUMN_GAP, "labelspacing": ROW_GAP}
    canvas.legend(key.handles, labels, loc="outside lower center", title=key.title, ncols=count, **spacing)
    heights = [sum(LINE_HEIGHT * text.count("\n") + 1.1 + ROW_GAP for text in column) for column in columns]
    return max(heights) + 1.2 + 1.4 * bool(key.title)
