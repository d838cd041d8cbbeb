"""A corpus as it was read: its data, its credit, and an account of what was left out."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from learners.data.ragged import Array
from learners.data.sounds import Sounds
from learners.data.utterances import Utterances
from storage.corpora.generators import Generator
from storage.corpora.reading import Scope
from storage.keys import key_of

LISTED_NAMES = 10


class Credit(NamedTuple):
    description: str
    citation: str = ""
    licence: str = ""
    synthetic: bool = False


@dataclass
class Account:
    """How a corpus was read. Lines are numbered from 1, straight through all its files."""

    files: list[tuple[int, str]] = field(default_factory=list)  # each one's first line and name, if several
    skipped: dict[int, tuple[str, str]] = field(default_factory=dict)  # line: reason and text
    unknown_words: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    changes: Counter[str] = field(default_factory=Counter)  # how often, by what was done: "Stress marks dropped"
    scopes: set[Scope] = field(default_factory=set)  # of the options that the reader honours for this corpus

    def place(self, line: int) -> str:
        if not self.files:
            return f"line {line}"
        first, name = self.files[bisect_right(self.files, line, key=lambda file: file[0]) - 1]
        return f"{name}, line {line - first + 1}"

    def summary(self) -> list[str]:
        reasons = Counter(reason for reason, _ in self.skipped.values())
        return [
            *self.notes,
            *(f"{change}: {count:,}." for change, count in sorted(self.changes.items()) if count),
            *(f"Skipped {count:,} for {reason}." for reason, count in reasons.most_common()),
        ]


def first_few(names: Collection[str], between: str = ", ") -> str:
    """The start of a list that may be long, for a note."""
    shown = between.join(islice(names, LISTED_NAMES))
    return shown if len(names) <= LISTED_NAMES else f"{shown} and {len(names) - LISTED_NAMES:,} more"


@dataclass(frozen=True, eq=False)
class Corpus:
    name: str
    credit: Credit
    data: Utterances | Sounds | Generator
    lines: Array | None = None  # of each utterance
    line_count: int | None = None  # only for plain text, whose lines an output can match
    account: Account = field(default_factory=Account)
    options: Mapping[str, str] = field(default_factory=dict)  # the value of each of CORPUS_OPTIONS that it has

    @cached_property
    def key(self) -> int:
        """The key of the data as parsed, so that every reading option counts and the file's name does not."""
        return key_of(self.data)

    @cached_property
    def example(self) -> Utterances | Sounds:
        """The whole corpus, or one draw of a generated one."""
        return self.data.draw(0, self.data.usual_size) if isinstance(self.data, Generator) else self.data

    @property
    def title(self) -> str:
        remarks = [f"{key}: {value}" for key, value in self.options.items()]
        if self.credit.synthetic:
            remarks.append("synthetic")
        return f"{self.name} ({', '.join(remarks)})" if remarks else self.name

    def place(self, utterance: int) -> str:
        return f"utterance {utterance + 1}" if self.lines is None else self.account.place(self.lines[utterance])
