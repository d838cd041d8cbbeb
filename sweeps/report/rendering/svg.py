"""SVG for many figures that share their words: each text is shaped once."""

import io
from contextlib import nullcontext
from typing import Any

import matplotlib
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextToPath

from sweeps.report.style import STYLE, UNDATED, Figure


class _Shapes(TextToPath):
    """Remembers the size and the glyphs of each text."""

    def __init__(self) -> None:
        super().__init__()
        self.characters: set[str] = set()
        self._sizes: dict[tuple[str, FontProperties], Any] = {}
        self._glyphs: dict[tuple[str, str], Any] = {}

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> Any:
        if (s, prop) not in self._sizes:
            self.characters.update(s)
            self._sizes[s, prop.copy()] = super().get_text_width_height_descent(s, prop, ismath)
        return self._sizes[s, prop]

    def get_glyphs_with_font(
        self, font: Any, s: str, glyph_map: Any = None, return_new_glyphs_only: bool = False, **options: Any
    ) -> Any:
        if (s, font.fname) not in self._glyphs:
            self._glyphs[s, font.fname] = super().get_glyphs_with_font(font, s, **options)
        places, outlines, rectangles = self._glyphs[s, font.fname]
        known = glyph_map if glyph_map and return_new_glyphs_only else ()
        return places, {name: outline for name, outline in outlines.items() if name not in known}, rectangles


class _Renderer(RendererSVG):
    unfound = frozenset[str]()

    def __init__(self, width: float, height: float, file: io.StringIO, shapes: _Shapes) -> None:
        super().__init__(width, height, file, image_dpi=STYLE["savefig.dpi"], metadata=UNDATED["svg"])
        self._shapes = shapes
        self._text2path = shapes  # should matplotlib drop this name, only some speed is lost

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> Any:
        return self._shapes.get_text_width_height_descent(s, prop, ismath)

    def draw_text(self, gc: Any, x: float, y: float, s: str, *rest: Any, **options: Any) -> None:
        """A text with a character that no font here has stays text, for the reader's fonts to draw."""
        with nullcontext() if self.unfound.isdisjoint(s) else matplotlib.rc_context({"svg.fonttype": "none"}):
            super().draw_text(gc, x, y, s, *rest, **options)


class SvgWriter:
    def __init__(self) -> None:
        self._shapes = _Shapes()
        self.ruler = _Renderer(1, 1, io.StringIO(), self._shapes)  # measures text in points

    @property
    def characters(self) -> set[str]:
        """Those of all figures so far."""
        return self._shapes.characters

    def content(self, figure: Figure) -> bytes:
        """Takes a figure whose unit is the point."""
        vectors = _Renderer(figure.bbox.width, figure.bbox.height, file := io.StringIO(), self._shapes)
        vectors.unfound = figure.unfound
        width, height = figure.get_size_inches()
        renderer: Any = MixedModeRenderer(figure, width, height, STYLE["savefig.dpi"], vectors)
        figure.draw(renderer)
        renderer.finalize()
        return file.getvalue().encode()
