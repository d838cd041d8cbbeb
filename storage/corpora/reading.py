"""What a user can say about how a corpus is read.

Each option is declared here once. The keys of [data] and the options of the commands are derived from `OPTIONS`.
`sweeps --help` imports this module, so it must import nothing slow.
"""

from dataclasses import dataclass, field, fields
from enum import Enum, auto
from typing import Any, NamedTuple

from learners.errors import InputError

FORMATS = ("text", "tagged", "prepared", "table", "chat")
NOTATIONS = ("ipa", "arpabet", "klattese", "spelling", "letters")


class Kind(Enum):
    """The type of an option's value, which decides how it is checked."""

    CHOICE = auto()
    TEXT = auto()
    SEPARATOR = auto()  # text that may be white space
    SYMBOLS = auto()  # a list, or one text with spaces between them
    NAMES = auto()  # one or a list; each may have spaces in it
    PATHS = auto()
    FLAG = auto()
    MONTHS = auto()


class Scope(Enum):
    """What an option applies to, in words that complete "it applies to".

    A reader adds to `Account.scopes` those whose options it honours. Any other option is refused, so none is ignored.
    """

    OWN_FILES = "your own files"
    OWN_TRANSCRIPTS = "your own transcripts"
    OWN_PHONES = "your own transcripts and dictionaries, unless they are in ARPAbet"
    SUFFIXES = "your own transcripts and dictionaries, but not to spelling that only the CMU dictionary pronounces"
    VOWELS = "transcripts that have those phones, except those of the catalogue that declare their own vowels"
    SEPARATED_WORDS = "your own texts and tables in which it occurs, unless their format is prepared"
    SPELLING = 'your own transcripts with notation = "spelling"'
    UTTERANCE_TABLES = "your own tables that have that column"
    WORKBOOKS = "your own .xlsx files"
    SPEAKERS = "CHAT files, and tables of utterances with a column such as speaker_role or speaker"
    AGES = "CHAT files, and tables of utterances with a column such as target_child_age or months"
    CHILDREN = "CHAT files that name their child, and tables of utterances with a column such as child"
    MEASUREMENTS = (
        "measurements that have those dimensions; the catalogue's vowels have f1 and f2, and its toys x. hillenbrand "
        "also has duration, f0, f3, f4, and f1_20 to f3_80"
    )


class Option(NamedTuple):
    kind: Kind
    scope: Scope
    help: str
    choices: tuple[str, ...]
    default: Any


def _option(kind: Kind, scope: Scope, help: str, choices: tuple[str, ...] = (), default: Any = None) -> Any:
    return field(default=default, metadata={"option": Option(kind, scope, help, choices, default)})


@dataclass(frozen=True)
class Reading:
    """The options that a user gave. One at its default leaves the choice to the reader."""

    format: str | None = _option(Kind.CHOICE, Scope.OWN_FILES, "Default: what the file shows.", FORMATS)
    notation: str | None = _option(
        Kind.CHOICE, Scope.OWN_TRANSCRIPTS, "Any one-character alphabet counts as ipa.", NOTATIONS
    )
    phones: tuple[str, ...] = _option(
        Kind.SYMBOLS, Scope.OWN_PHONES, 'Phones of several characters, or that look like marks: "tʃ aɪ ?".', default=()
    )
    vowels: tuple[str, ...] | None = _option(Kind.SYMBOLS, Scope.VOWELS, 'As in "a e i o u".')
    suffix_mark: str | None = _option(Kind.TEXT, Scope.SUFFIXES, "The character before a suffix.")
    ignore: tuple[str, ...] = _option(Kind.SYMBOLS, Scope.OWN_TRANSCRIPTS, 'Marks to drop, as in ". +".', default=())
    word_separator: str | None = _option(
        Kind.SEPARATOR, Scope.SEPARATED_WORDS, "What stands between words, if not white space."
    )
    segmented: bool | None = _option(Kind.FLAG, Scope.OWN_TRANSCRIPTS, "Whether the text has word boundaries.")
    dictionary: tuple[str, ...] = _option(Kind.PATHS, Scope.SPELLING, "Pronunciations: a file, or cmu.", default=())
    column: str | None = _option(Kind.TEXT, Scope.UTTERANCE_TABLES, "The column of a table that has the utterances.")
    sheet: str | None = _option(Kind.TEXT, Scope.WORKBOOKS, "The sheet to read, where a workbook has several.")
    speakers: tuple[str, ...] = _option(
        Kind.SYMBOLS, Scope.SPEAKERS, 'Codes or roles, as in "MOT Father"; or adults, children, all.', default=()
    )
    min_months: float | None = _option(Kind.MONTHS, Scope.AGES, "The child's least age, in completed months.")
    max_months: float | None = _option(Kind.MONTHS, Scope.AGES, "The child's greatest age, in completed months.")
    dimensions: tuple[str, ...] = _option(Kind.NAMES, Scope.MEASUREMENTS, "A column of measurements.", default=())

    def __post_init__(self) -> None:
        if self.suffix_mark and self.suffix_mark == (self.word_separator or "").strip():
            raise InputError("suffix_mark and word_separator are the same. Give each a mark of its own.")
        for key, symbols in [("ignore", self.ignore), ("phones", self.phones), ("vowels", self.vowels or ())]:
            if self.suffix_mark in symbols:
                raise InputError(f'"{self.suffix_mark}" is the suffix_mark and is in {key}. Keep it in one.')

    @property
    def given(self) -> list[str]:
        """The keys that are not at their defaults."""
        return [key for key, option in OPTIONS.items() if getattr(self, key) != option.default]

    @property
    def declared_phones(self) -> tuple[str, ...]:
        return (*self.phones, *(self.vowels or ()))


OPTIONS: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(Reading)}
