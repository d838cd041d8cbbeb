"""Prints a report's figures one after another, keeping what they share."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from learners.data.ragged import Array
from sweeps.report.drawing.lettering import MAIN_FONT
from sweeps.report.rendering.fonts import SmallFonts
from sweeps.report.rendering.layout import fix_layout
from sweeps.report.rendering.scale import POINTS_PER_INCH
from sweeps.report.rendering.svg import SvgWriter
from sweeps.report.style import Figure


class Printer:
    def __init__(self, scratch: Path) -> None:
        self._svg, self._fonts = SvgWriter(), SmallFonts(scratch)
        self._tick_boxes: dict[tuple, Array] = {}

    def contents(self, figure: Figure, kind: str) -> dict[str, bytes]:
        """The figure as SVG and in this kind of file. It is of no further use afterwards."""
        with figure.styled():
            if figure.subfigs:
                _settle(figure)
            else:
                fix_layout(figure, self._svg.ruler, self._tick_boxes)
            contents = {"svg": self._svg.content(figure)}
            if kind == "pdf" and figure.style["font.family"] == MAIN_FONT:
                self._fonts.use_in(figure, self._svg.characters)
        if kind not in contents:
            contents[kind] = figure.content(kind)
        return contents


def _settle(figure: Figure) -> None:
    """Facets are rare, and so are left to matplotlib's own layout."""
    figure.set_dpi(POINTS_PER_INCH)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")


@contextmanager
def printing() -> Iterator[Printer]:
    with tempfile.TemporaryDirectory(prefix="sweeps-", ignore_cleanup_errors=True) as scratch:
        yield Printer(Path(scratch))


def file_content(figure: Figure, kind: str) -> bytes:
    """For one figure alone."""
    with printing() as printer:
        return printer.contents(figure, kind)[kind]
