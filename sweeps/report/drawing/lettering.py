"""The widths of texts before anything is laid out, and fonts for the characters that the main one lacks."""

import logging
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from matplotlib.font_manager import FontProperties, findfont, findSystemFonts, fontManager
from matplotlib.ft2font import FT2Font, StyleFlags

MAIN_FONT = "DejaVu Sans"  # it comes with matplotlib, and has all of the IPA
LINE_HEIGHT = 1.25  # ems
_LIKELY_FONTS = re.compile(r"sans|gothic|hei|pingfang|msyh|meiryo|unicode", re.IGNORECASE)


class MissingGlyphs(UserWarning):
    pass


@cache
def _main_font() -> FT2Font:
    font = FT2Font(findfont(FontProperties(family=MAIN_FONT)))
    font.set_size(100, 72)
    return font


@cache
def _advance(character: str) -> float:
    if not _main_font().get_char_index(ord(character)):
        return 1
    return _main_font().load_char(ord(character)).linearHoriAdvance / 65_536 / 100


def ems(text: str) -> float:
    """The width of its longest line."""
    return max(sum(map(_advance, line)) for line in text.split("\n"))


def wrapped(text: str, most_ems: float) -> str:
    """Lines break at spaces, and within a word only if it is too long for a line of its own."""
    if ems(text) <= most_ems:
        return text
    lines = [""]
    for word in re.findall(r"\S+(?: = \S+)? *|\s+", text):
        for part in [word] if ems(word.rstrip()) <= most_ems else _parts(word, most_ems):
            if lines[-1] and ems(lines[-1] + part.rstrip()) > most_ems:
                lines.append("")
            lines[-1] += part
    return "\n".join(line.strip() for line in lines)


def _parts(word: str, most_ems: float) -> Iterator[str]:
    for part in re.findall(r"[^\s_]+[\s_]*|[\s_]+", word):
        yield from [part] if ems(part.rstrip()) <= most_ems else part


def lacking(characters: Iterable[str]) -> frozenset[str]:
    """Those that the main font has no glyph for."""
    return frozenset(each for each in characters if each.isprintable() and not _main_font().get_char_index(ord(each)))


@cache
def fonts_for(characters: frozenset[str]) -> tuple[tuple[str, ...], frozenset[str]]:
    """Installed families that have these characters, and the characters that none has."""
    families, left = [], set(characters)
    for path in _installed_fonts():
        with suppress(OSError, RuntimeError):  # a file that FreeType cannot read
            font = FT2Font(path)
            found = {each for each in left if font.get_char_index(ord(each))}
            if found and font.scalable and font.style_flags == StyleFlags.NORMAL:
                fontManager.addfont(path)
                families.append(font.family_name)
                left -= found
        if not left:
            break
    if left:
        warnings.warn(
            f"No installed font has {' '.join(sorted(left)[:8])}. A browser will draw them in the page and in SVG, "
            "but PDF and PNG show boxes. Install a font that has them, such as Noto Sans CJK.",
            MissingGlyphs,
            stacklevel=1,
        )
    return tuple(families), frozenset(left)


@contextmanager
def quiet_fonts() -> Iterator[None]:
    """matplotlib would speak of each missing glyph, after `fonts_for` has, and of each family that has no bold."""
    log = logging.getLogger("matplotlib.font_manager")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            yield
    finally:
        log.setLevel(level)


@cache
def _installed_fonts() -> list[str]:
    """matplotlib's own list is made once, and so misses a font that was installed later."""
    paths = {*findSystemFonts(), *(each.fname for each in fontManager.ttflist if "mpl-data" not in each.fname)}
    return sorted(paths, key=lambda path: (not _LIKELY_FONTS.search(Path(path).name), "Regular" not in path, path))
