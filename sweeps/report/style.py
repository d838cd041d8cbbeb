"""How every figure looks. Names from the user are drawn as plain text."""

import io
from collections.abc import Sequence
from typing import Any

import matplotlib
import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from sweeps.query.rows import Row
from sweeps.wording import printable, spelt

# Both sets are made for colour-blind readers: Okabe & Ito's for lines, and Paul Tol's "muted" for areas.
LINE_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
AREA_COLOURS = ("#332288", "#DDCC77", "#88CCEE", "#CC6677", "#44AA99", "#882255", "#999933", "#AA4499", "#117733")
BLUE, ORANGE, GREY, PALE = LINE_COLOURS[0], LINE_COLOURS[1], "#666666", "#DDDDDD"
MARKERS = "os^Dv"
ORDINARY_LABEL_CHARACTERS, MAX_LABEL_CHARACTERS = 18, 64
INCHES_PER_CHARACTER = 0.075
WIDTH, HEIGHT = 7.0, 3.8

STYLE: Any = {
    "font.family": "DejaVu Sans",  # it comes with matplotlib, and has all of the IPA
    "font.size": 9.5,
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.markersize": 4,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,
    "svg.fonttype": "path",
    "svg.hashsalt": "sweeps",
}


class Figure(matplotlib.figure.Figure):
    def content(self, kind: str) -> bytes:
        undated: Any = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}.get(kind)
        with matplotlib.rc_context(STYLE):
            self.savefig(buffer := io.BytesIO(), format=kind, metadata=undated)
        return buffer.getvalue()

    def _repr_svg_(self) -> str:
        """A notebook shows it without pyplot."""
        return self.content("svg").decode()


def canvas(height: float = HEIGHT, width: float = WIDTH) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def panel(x: str = "", y: str = "", height: float = HEIGHT, width: float = WIDTH) -> tuple[Figure, Axes]:
    figure = canvas(height, width)
    return figure, figure.add_subplot(xlabel=label(x), ylabel=label(y))


def label(value: Any) -> str:
    text = printable(spelt(value))
    return text if len(text) <= MAX_LABEL_CHARACTERS else text[: MAX_LABEL_CHARACTERS - 1] + "…"


def series(number: int) -> dict[str, Any]:
    """Markers and dashes differ too, for print in grey."""
    colours = len(LINE_COLOURS)
    dashes = ("-", "--", ":")[number // colours % 3]
    return {"color": LINE_COLOURS[number % colours], "marker": MARKERS[number % len(MARKERS)], "linestyle": dashes}


def banded_line(axes: Axes, rows: list[Row], along: str, number: int) -> Any:
    """Draws the rows' `mean` as a line, with a band of one `se`."""
    x, mean, error = (np.array([row[key] for row in rows], float) for key in (along, "mean", "se"))
    style = series(number)
    axes.fill_between(x, mean - error, mean + error, color=style["color"], alpha=0.2, linewidth=0)
    return axes.plot(x, mean, markevery=1 + len(x) // 30, **style)[0]


def legend(figure: Figure, handles: dict[Any, Any], title: str | None = None) -> None:
    labels = [label(name) for name in handles]
    is_wide = max(map(len, labels), default=0) > 36
    place: Any = "outside lower left" if is_wide else "outside right upper"
    figure.legend(list(handles.values()), labels, title=title, loc=place, alignment="left")
    if is_wide:
        figure.set_figheight(figure.get_figheight() + 0.2 * len(labels))


def footnote(figure: Figure, text: str) -> None:
    margin = 0.16 / figure.get_figheight()
    figure.set_layout_engine("constrained", rect=(0, margin, 1, 1 - margin))
    figure.text(0.995, margin / 4, text, ha="right", size=7, color=GREY)


def log_scale(axes: Axes, which: str, ticks: Sequence[float] = ()) -> None:
    axis: Axis = getattr(axes, f"{which}axis")
    axes.set(**{f"{which}scale": "log"})
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,)))
    if 0 < len(ticks) <= 12 and np.diff(np.log(ticks)).min(initial=np.inf) >= np.log(high / low) / 14:
        axis.set_ticks(ticks)
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))


def named_ticks(axis: Axis, names: Sequence[Any]) -> None:
    labels = [label(name) for name in names]
    is_crowded = axis is axis.axes.xaxis and max(map(len, labels)) * len(labels) > 50
    slanted: Any = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axis.set_ticks(range(len(labels)), labels, **slanted)
    figure: Any = axis.get_figure()
    room = INCHES_PER_CHARACTER * max(max(map(len, labels)) - ORDINARY_LABEL_CHARACTERS, 0)
    figure.set_size_inches(figure.get_size_inches() + ((0, 0.6 * room) if axis is axis.axes.xaxis else (room, 0)))
