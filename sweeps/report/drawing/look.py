"""What a user may choose of a figure, and the sheet through which a chart's drawing learns of it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from matplotlib.colors import is_color_like

from learners.errors import InputError
from sweeps.validation import normal_text

FONT_SIZE, JOURNAL_FONT_SIZE = 10, 8
NAMED_WIDTHS = {"column": "84mm", "page": "174mm"}
_INCHES = {"": 1, "in": 1, "cm": 1 / 2.54, "mm": 1 / 25.4, "pt": 1 / 72.27}
LEAST_INCHES, MOST_INCHES = 1.5, 30
LEAST_FONT_SIZE, MOST_FONT_SIZE = 4, 36


@dataclass(frozen=True)
class Look:
    width: float | None = None  # inches; without one, a figure takes what it needs
    height: float | None = None
    font_size: float = FONT_SIZE
    labels: Mapping[str, str] = field(default_factory=dict)
    colours: Mapping[str, str] = field(default_factory=dict)  # of items and orderings, by their own names
    titles: bool = True

    @classmethod
    def of(
        cls,
        width: float | str | None = None,
        height: float | str | None = None,
        font_size: float | None = None,
        labels: Mapping[str, str] | None = None,
        colours: Mapping[str, str] | None = None,
        titles: bool = True,
    ) -> "Look":
        """Checks a user's choices."""
        if font_size is None:
            font_size = FONT_SIZE if width is None else JOURNAL_FONT_SIZE
        if not (isinstance(font_size, int | float) and LEAST_FONT_SIZE <= font_size <= MOST_FONT_SIZE):
            raise InputError(f"The font size is {font_size}. Give {LEAST_FONT_SIZE} to {MOST_FONT_SIZE} points.")
        for name, colour in (colours or {}).items():
            if not is_color_like(colour):
                raise InputError(f'The colour of {name} is "{colour}". Give one such as "#0072B2" or "black".')
        labels = {normal_text(str(old)): str(new) for old, new in (labels or {}).items()}
        colours = {normal_text(str(name)): colour for name, colour in (colours or {}).items()}
        return cls(_inches("width", width), _inches("height", height), font_size, labels, colours, titles)

    @cached_property
    def names(self) -> re.Pattern[str]:
        """Finds the relabelled names where they stand whole in a text, as an item does in an ordering."""
        longest_first = "|".join(map(re.escape, sorted(self.labels, key=len, reverse=True))) or "(?!)"
        return re.compile(rf"(?<![^\s(])(?:{longest_first})(?![^\s),:;])")


def _inches(what: str, length: float | str | None) -> float | None:
    if length is None:
        return None
    text = str(length).strip().lower()
    found = re.fullmatch(rf"(\d+\.?\d*) *({'|'.join(_INCHES)})", NAMED_WIDTHS.get(text, text))
    if not found or not LEAST_INCHES <= (inches := float(found[1]) * _INCHES[found[2]]) <= MOST_INCHES:
        raise InputError(
            f'The {what} is "{length}". Give {LEAST_INCHES} to {MOST_INCHES} inches, '
            f"as in 3.3in, 84mm or 240pt, or else {' or '.join(NAMED_WIDTHS)}."
        )
    return inches


@dataclass
class Sheet:
    """One drawing in progress."""

    look: Look
    facet: Any = None  # the part of a larger figure that `canvas` is to give out
    characters: set[str] = field(default_factory=set)  # of all labels, for which fonts must be found
    used_names: set[str] = field(default_factory=set)  # among the look's labels and colours

    def relabelled(self, text: str) -> str:
        if self.look.labels:
            self.used_names.update(self.look.names.findall(text))
            text = self.look.names.sub(lambda found: self.look.labels[found[0]], text)
        self.characters.update(text)
        return text

    def colour(self, name: str) -> str | None:
        """The user's own choice, if any."""
        if name in self.look.colours:
            self.used_names.add(name)
        return self.look.colours.get(name)


_CURRENT: ContextVar[Sheet] = ContextVar("sheet")


def current_sheet() -> Sheet:
    return _CURRENT.get(None) or Sheet(Look())


@contextmanager
def on_sheet(look: Look) -> Iterator[Sheet]:
    token = _CURRENT.set(sheet := Sheet(look))
    try:
        yield sheet
    finally:
        _CURRENT.reset(token)
