"""How every figure looks. Names from the user are drawn as plain text."""

import io
from collections.abc import Sequence
from typing import Any

import matplotlib
import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FixedFormatter, FixedLocator, FuncFormatter, LogLocator, NullLocator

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
    "text.hinting": "no_hinting",  # so that a text is as wide in every format
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "center",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "legend.frameon": False,
    "lines.markersize": 4,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,
    "svg.fonttype": "path",
    "svg.hashsalt": "sweeps",
}
UNDATED: Any = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}


class Figure(matplotlib.figure.Figure):
    legend_side: str | None = None

    def outside_legend(self, side: str, end: str, *entries: Any, **options: Any) -> None:
        """Puts the legend on one side of the panels, towards one end of that side."""
        self.legend_side = side
        place: Any = f"outside {side} {end}"
        self.legend(*entries, loc=place, **options)

    def content(self, kind: str) -> bytes:
        with matplotlib.rc_context(STYLE):
            self.savefig(buffer := io.BytesIO(), format=kind, metadata=UNDATED.get(kind))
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


def cell_text(axes: Axes, column: int, row: int, text: str, **looks: Any) -> None:
    """It lies within its panel, so the layout need not measure it."""
    axes.text(column, row, text, ha="center", va="center", in_layout=False, **looks)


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
    side, end = ("lower", "left") if is_wide else ("right", "upper")
    figure.outside_legend(side, end, list(handles.values()), labels, title=title, alignment="left")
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
        fixed_ticks(axis, ticks)
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))


def fixed_ticks(axis: Axis, places: Sequence[float]) -> None:
    """Like `set_ticks`, but leaves the slow making of each tick to whoever draws the axis."""
    axis.set_view_interval(min(places), max(places))
    axis.set_major_locator(FixedLocator(places))


def named_ticks(axis: Axis, names: Sequence[Any]) -> None:
    labels = [label(name) for name in names]
    if axis is axis.axes.xaxis and max(map(len, labels)) * len(labels) > 50:
        axis.set_ticks(range(len(labels)), labels, rotation=35, ha="right", rotation_mode="anchor")
    else:
        fixed_ticks(axis, range(len(labels)))
        axis.set_major_formatter(FixedFormatter(labels))
    figure: Any = axis.get_figure()
    room = INCHES_PER_CHARACTER * max(max(map(len, labels)) - ORDINARY_LABEL_CHARACTERS, 0)
    figure.set_size_inches(figure.get_size_inches() + ((0, 0.6 * room) if axis is axis.axes.xaxis else (room, 0)))
