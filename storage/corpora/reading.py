"""What a user can say about their own corpus."""

from dataclasses import dataclass

FORMATS = ("text", "tagged", "prepared", "table", "chat")
NOTATIONS = ("ipa", "arpabet", "klattese", "spelling", "letters")
TALKERS = ("all", "men")


@dataclass(frozen=True)
class Reading:
    """None leaves a choice to the reader."""

    format: str | None = None
    notation: str | None = None
    phones: tuple[str, ...] = ()  # those of several characters
    vowels: tuple[str, ...] | None = None
    suffix_mark: str | None = None
    ignore: tuple[str, ...] = ()
    word_separator: str | None = None
    segmented: bool | None = None
    dictionary: tuple[str, ...] = ()
    column: str | None = None
    speakers: tuple[str, ...] = ()
    min_months: float | None = None
    max_months: float | None = None
    dimensions: tuple[str, ...] = ()
