"""A corpus as it was read: its data, its credit, and an account of what was left out."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from learners.data.ragged import Array
from learners.data.sounds import Sounds
from learners.data.utterances import Utterances
from learners.errors import InputError, suggest
from storage.corpora.children import UNNAMED, Children, Visit
from storage.corpora.generators import Generator
from storage.corpora.reading import Scope
from storage.keys import key_of
from storage.text import plain_name

LISTED_NAMES = 10
_MARKS = ("syllable_ends", "talkers")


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
    visits: list[Visit] = field(default_factory=list)
    age_fault: str = ""  # why the ages that the file gives cannot be read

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
    talkers: str | None = None  # which of them, for the built-in English vowels
    child: str | None = None  # if it has been cut down to the input of some
    children: Children | None = None
    # Fields of the data that the file gives and few sweeps use. Kept apart, they are in the keys of those alone.
    marks: Mapping[str, Any] = field(default_factory=dict)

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
        remarks = [f"{key}: {value}" for key, value in [("talkers", self.talkers), ("child", self.child)] if value]
        if self.credit.synthetic:
            remarks.append("synthetic")
        return f"{self.name} ({', '.join(remarks)})" if remarks else self.name

    def place(self, utterance: int) -> str:
        return f"utterance {utterance + 1}" if self.lines is None else self.account.place(self.lines[utterance])

    def with_data(self, data: Any) -> "Corpus":
        """With this data, and its marks set apart."""
        marks = {name: value for name in _MARKS if (value := getattr(data, name, None)) is not None}
        return replace(self, data=replace(data, **dict.fromkeys(marks)), marks=marks)

    def with_note(self, note: str) -> "Corpus":
        return replace(self, account=replace(self.account, notes=[*self.account.notes, note]))

    def months(self) -> Array:
        """The child's age at each utterance, with NaN where it is unknown."""
        if self.account.age_fault:
            raise InputError(self.account.age_fault)
        if self.children is None or np.isnan(self.children.months).all():
            raise InputError(
                f'{self.title} gives no ages, which scheme = "chronological" needs. It applies to {Scope.AGES.value}.'
            )
        return self.children.months

    def of_children(self, names: Sequence[str]) -> "Corpus":
        """What these children heard. It keeps the whole alphabet, so that the same items suit every child."""
        assert self.children is not None
        assert isinstance(self.data, Utterances)
        numbers = {plain_name(name): number for number, name in enumerate(self.children.names)}
        for name in names:
            if plain_name(name) not in numbers:
                raise InputError(f'child: {self.name} has no speech to "{name}". {suggest(name, self.children.names)}')
        chosen = sorted({numbers[plain_name(name)] for name in names})
        rows = np.flatnonzero(np.isin(self.children.child_of, chosen))
        return replace(
            self.with_data(replace(self.data, **self.marks).take(rows)),
            lines=None if self.lines is None else self.lines[rows],
            child=" + ".join(self.children.names[number] for number in chosen),
            children=self.children.take(rows),
        )

    @property
    def unnamed_count(self) -> int:
        """Of the utterances whose child is unknown."""
        return 0 if self.children is None else int(np.count_nonzero(self.children.child_of == UNNAMED))
