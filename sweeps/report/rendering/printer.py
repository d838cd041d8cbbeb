"""Prints a report's figures one after another, keeping what they share."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib

from sweeps.report.rendering.fonts import SmallFonts
from sweeps.report.rendering.layout import fix_layout
from sweeps.report.rendering.svg import SvgWriter
from sweeps.report.style import STYLE, Figure


class Printer:
    def __init__(self, scratch: Path) -> None:
        self._svg, self._fonts = SvgWriter(), SmallFonts(scratch)

    def contents(self, figure: Figure, kind: str) -> dict[str, bytes]:
        """The figure as SVG and in this kind of file. It is of no further use afterwards."""
        fix_layout(figure, self._svg.ruler)
        contents = {"svg": self._svg.content(figure)}
        if kind == "pdf":
            self._fonts.use_in(figure, self._svg.characters)
        if kind not in contents:
            contents[kind] = figure.content(kind)
        return contents


@contextmanager
def printing() -> Iterator[Printer]:
    with (
        matplotlib.rc_context(STYLE),
        tempfile.TemporaryDirectory(prefix="sweeps-", ignore_cleanup_errors=True) as scratch,
    ):
        yield Printer(Path(scratch))
