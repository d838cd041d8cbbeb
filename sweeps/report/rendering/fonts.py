"""A PDF embeds the glyphs that it uses, and cutting them from the whole font takes longer than drawing the figure."""

import string
from collections.abc import Iterator
from pathlib import Path

from matplotlib.artist import Artist
from matplotlib.font_manager import findfont
from matplotlib.text import Text

from sweeps.report.style import Figure

_USUAL = f"{string.ascii_letters}{string.digits}{string.punctuation} −×…·"
_UNKNOWN_TABLES = ["FFTM", "PfEd"]  # FontForge's, of which fontTools would warn


class SmallFonts:
    """Copies of fonts with only the characters met so far, in a folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._characters = set(_USUAL)
        self._copies: dict[str, Path] = {}

    def use_in(self, figure: Figure, characters: set[str]) -> None:
        """The figure must have no other characters than these."""
        if not characters <= self._characters:
            self._characters |= characters
            self._copies.clear()
        for text in set(_visible_texts(figure)):
            properties = text.get_fontproperties().copy()  # matplotlib keys a cache by the original
            properties.set_file(self._copy_of(findfont(text.get_fontproperties())))
            text.set_fontproperties(properties)

    def _copy_of(self, path: str) -> Path:
        # It is slow to import, and only PDF needs it.
        from fontTools import subset

        if path not in self._copies:
            options = subset.Options(glyph_names=True, notdef_outline=True)
            options.drop_tables += _UNKNOWN_TABLES
            subsetter = subset.Subsetter(options)
            subsetter.populate(text="".join(self._characters))
            # matplotlib remembers a font by its path, so each copy needs its own.
            self._copies[path] = self._folder / f"{len(self._characters)}-{Path(path).name}"
            with subset.load_font(path, options) as font:
                subsetter.subset(font)
                font.save(self._copies[path])
        return self._copies[path]


def _visible_texts(artist: Artist) -> Iterator[Text]:
    """`findobj` would make an invisible axis build all its ticks."""
    if artist.get_visible():
        if isinstance(artist, Text):
            yield artist
        for child in artist.get_children():
            yield from _visible_texts(child)
