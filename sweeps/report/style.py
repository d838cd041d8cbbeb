"""What charts draw with. Names from the user are drawn as plain text."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

import matplotlib
import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FixedFormatter, FixedLocator, FuncFormatter, LogLocator, NullLocator

from sweeps.query.rows import Row
from sweeps.report.drawing.lettering import MAIN_FONT, quiet_fonts
from sweeps.report.drawing.look import FONT_SIZE, current_sheet
from sweeps.wording import printable, spelt

# Both sets are made for colour-blind readers: Okabe & Ito's for lines, and Paul Tol's "muted" for areas.
LINE_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
AREA_COLOURS = ("#332288", "#DDCC77", "#88CCEE", "#CC6677", "#44AA99", "#882255", "#999933", "#AA4499", "#117733")
BLUE, ORANGE, GREY, PALE = LINE_COLOURS[0], LINE_COLOURS[1], "#666666", "#DDDDDD"
MARKERS = "os^Dv"
MAX_LABEL_CHARACTERS = 120
WIDTH, HEIGHT = 4.8, 3.1  # so that a phone shows a figure whole, and can read it
SMALL = 0.9  # of the font size

STYLE: Any = {
    "font.family": MAIN_FONT,
    "font.size": FONT_SIZE,
    "text.parse_math": False,
    "text.usetex": False,
    "text.hinting": "no_hinting",  # so that a text is as wide in every format
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "center",
    "axes.titlesize": "medium",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "legend.frameon": False,
    "lines.markersize": 4,
    "savefig.bbox": "standard",
    "savefig.dpi": 200,
    "pdf.fonttype": 42,
    "svg.fonttype": "path",
    "svg.hashsalt": "sweeps",
}
UNDATED: Any = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}


class Key(NamedTuple):
    """A legend, before its place is known."""

    handles: list[Any]
    labels: list[str]
    title: str | None


class Canvas:
    """What a chart draws on: a figure, or a facet of one."""

    axes: Any
    wanted = (WIDTH, HEIGHT)  # inches, without the title and the legend
    key: Key | None = None


class Facet(Canvas, matplotlib.figure.SubFigure):
    """A part of a figure, with panels and a legend of its own."""


class Figure(Canvas, matplotlib.figure.Figure):
    style = STYLE
    unfound = frozenset[str]()  # the characters that no font has
    used_names: set[str]  # those of the user's labels and colours that it shows

    @contextmanager
    def styled(self) -> Iterator[None]:
        has_other_fonts = self.style["font.family"] != MAIN_FONT
        with matplotlib.rc_context(self.style), quiet_fonts() if has_other_fonts else nullcontext():
            yield

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with self.styled():
            super().savefig(*arguments, **options)

    def content(self, kind: str) -> bytes:
        self.savefig(buffer := io.BytesIO(), format=kind, metadata=UNDATED.get(kind))
        return buffer.getvalue()

    def _repr_svg_(self) -> str:
        """A notebook shows it without pyplot."""
        return self.content("svg").decode()


def canvas(height: float = HEIGHT, width: float = WIDTH) -> Figure:
    figure = current_sheet().facet or Figure(figsize=(width, height), layout="constrained")
    figure.wanted = (width, height)
    return figure


def panel(x: str = "", y: str = "", height: float = HEIGHT, width: float = WIDTH) -> tuple[Figure, Axes]:
    figure = canvas(height, width)
    return figure, figure.add_subplot(xlabel=label(x), ylabel=label(y))


def text_of(words: str) -> str:
    """With the user's labels in place of the names."""
    return current_sheet().relabelled(printable(words))


def label(value: Any) -> str:
    text = text_of(spelt(value))
    return text if len(text) <= MAX_LABEL_CHARACTERS else text[: MAX_LABEL_CHARACTERS - 1] + "…"


def small() -> float:
    return SMALL * current_sheet().look.font_size


def cell_text(axes: Axes, column: float, row: float, text: str, **looks: Any) -> None:
    """It lies within its panel, so the layout need not measure it."""
    axes.text(column, row, text, ha="center", va="center", size=small(), in_layout=False, **looks)


def series(number: int) -> dict[str, Any]:
    """Markers and dashes differ too, for print in grey."""
    colours = len(LINE_COLOURS)
    dashes = ("-", "--", ":")[number // colours % 3]
    return {"color": LINE_COLOURS[number % colours], "marker": MARKERS[number % len(MARKERS)], "linestyle": dashes}


def banded_line(axes: Axes, rows: list[Row], along: str, style: dict[str, Any]) -> Any:
    """Draws the rows' `mean` as a line, with a band of one `se`."""
    x, mean, error = (np.array([row[key] for row in rows], float) for key in (along, "mean", "se"))
    if np.nan_to_num(error).any():
        axes.fill_between(x, mean - error, mean + error, color=style["color"], alpha=0.2, linewidth=0)
    return axes.plot(x, mean, markevery=1 + len(x) // 30, **style)[0]


def legend(figure: Canvas, handles: Mapping[Any, Any], title: str | None = None) -> None:
    if handles:
        figure.key = Key(list(handles.values()), [label(name) for name in handles], title and label(title))


def log_scale(axes: Axes, which: str, ticks: Sequence[float] = ()) -> None:
    axis: Axis = getattr(axes, f"{which}axis")
    if not axis.get_data_interval()[1] > 0:  # no value is known, and a log scale needs one
        axes.set(**{f"{which}lim": (min(ticks, default=1) / 1.2, max(ticks, default=10) * 1.2)})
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
    fixed_ticks(axis, range(len(names)))
    axis.set_major_formatter(FixedFormatter([label(name) for name in names]))
