"""SVG for many figures that share their words: each text is shaped once."""

import io
from html import escape
from typing import Any, NamedTuple

from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.colors import to_hex
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.path import Path
from matplotlib.textpath import TextToPath

from sweeps.report.drawing.lettering import MAIN_FONT
from sweeps.report.style import STYLE, UNDATED, Figure

_COMMANDS = {Path.MOVETO: "M", Path.LINETO: "L", Path.CURVE3: "Q", Path.CURVE4: "C", Path.CLOSEPOLY: "z"}
_UNITS = 64  # to a point, in which FreeType's outlines are whole numbers


class _Shape(NamedTuple):
    uses: str  # an element for each of a text's glyphs
    glyphs: dict[str, str]  # the element that defines each, by its id


class _Shapes(TextToPath):
    """Remembers the size and the markup of each text."""

    def __init__(self) -> None:
        super().__init__()
        self.characters: set[str] = set()
        self._sizes: dict[tuple[str, FontProperties], Any] = {}
        self._shapes: dict[tuple[str, FontProperties], _Shape] = {}
        self._outlines: dict[str, Any] = {}
        self._glyphs: dict[str, str] = {}

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> Any:
        if (s, prop) not in self._sizes:
            self.characters.update(s)
            self._sizes[s, prop.copy()] = super().get_text_width_height_descent(s, prop, ismath)
        return self._sizes[s, prop]

    def shape(self, text: str, properties: FontProperties) -> _Shape:
        if (text, properties) not in self._shapes:
            font = get_font([_file_of(family, properties) for family in properties.get_family()])
            font.set_size(self.FONT_SCALE, self.DPI)
            places, _, _ = self.get_glyphs_with_font(font, text, self._outlines)
            uses = "".join(
                f'<use xlink:href="#{name}" x="{x * _UNITS:.0f}" y="{y * _UNITS:.0f}"/>' for name, x, y, _ in places
            )
            self._shapes[text, properties.copy()] = _Shape(uses, {name: self._glyph(name) for name, *_ in places})
        return self._shapes[text, properties]

    def _glyph(self, name: str) -> str:
        if name not in self._glyphs:
            vertices, codes = self._outlines[name]
            steps = Path(vertices * _UNITS, codes).iter_segments(simplify=False) if len(codes) else ()
            outline = "".join(
                _COMMANDS[code] + ("" if code == Path.CLOSEPOLY else " ".join(f"{each:.0f}" for each in points))
                for points, code in steps
            )
            self._glyphs[name] = f'<path id="{name}" d="{outline}"/>'
        return self._glyphs[name]


def _file_of(family: str, properties: FontProperties) -> str:
    alone = properties.copy()
    alone.set_family(family)
    return findfont(alone)


class _Renderer(RendererSVG):
    unfound = frozenset[str]()

    def __init__(self, width: float, height: float, file: io.StringIO, shapes: _Shapes) -> None:
        super().__init__(width, height, file, image_dpi=STYLE["savefig.dpi"], metadata=UNDATED["svg"])
        self._file, self._shapes, self._defined = file, shapes, set[str]()

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> Any:
        return self._shapes.get_text_width_height_descent(s, prop, ismath)

    def draw_text(self, gc: Any, x: float, y: float, s: str, prop: Any, angle: float, *_: Any, **__: Any) -> None:
        """It is never clipped or transparent. One with a character that no font has is left to the reader's fonts."""
        size, colour = prop.get_size_in_points(), to_hex(gc.get_rgb())
        if self.unfound.isdisjoint(s):
            (content, glyphs), scale = self._shapes.shape(s, prop), size / self._shapes.FONT_SCALE / _UNITS
            if new := "".join(glyph for name, glyph in glyphs.items() if name not in self._defined):
                content = f"<defs>{new}</defs>{content}"
            self._defined.update(glyphs)
        else:
            font = f'font-size="{size:g}" font-weight="{prop.get_weight()}" font-family="{MAIN_FONT}, sans-serif"'
            content, scale = f"<text {font}>{escape(s)}</text>", None
        place = f"translate({x:.3f} {y:.3f}) rotate({-angle:g})" + (f" scale({scale:g} {-scale:g})" if scale else "")
        self.writer.comment(s)  # which also ends the tag before it
        self._file.write(f'<g fill="{colour}" transform="{place}">{content}</g>\n')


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
