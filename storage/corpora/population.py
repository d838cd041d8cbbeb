"""The part of a corpus that samples are drawn from, in the order in which they are drawn."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from learners.data.ragged import Array, spans
from learners.data.sounds import Sounds
from learners.data.utterances import Utterances
from learners.errors import InputError
from learners.kernels.gather import taken
from storage.corpora.corpus import Corpus
from storage.corpora.generators import Generator
from storage.keys import key_of


@dataclass(frozen=True, eq=False)
class Population:
    key: int  # that of the corpus, if it is all of it in its own order
    corpus_key: int
    data: Utterances | Sounds | Generator
    members: Array | None = None  # positions in the data
    held_out: Array | None = None
    months: Array | None = None  # the child's age at each member, if they are in that order

    @classmethod
    def of(cls, corpus: Corpus, held_out: float = 0, by_age: bool = False) -> "Population":
        """What is held out is the end: of the corpus, or of the child's life."""
        if not (held_out or by_age):
            return cls(corpus.key, corpus.key, corpus.data)
        if isinstance(corpus.data, Generator):
            asked = "held_out" if held_out else 'scheme = "chronological"'
            raise InputError(
                f"{corpus.name} is generated afresh for each sample, so {asked} cannot apply. Leave it out."
            )
        months = corpus.months() if by_age else np.zeros(len(corpus.data))
        order = np.argsort(months, kind="stable")[: np.count_nonzero(~np.isnan(months))]
        count = math.floor(len(order) * (1 - Fraction(str(held_out))))
        if not count:
            raise InputError(f"held_out = {held_out:g} leaves nothing of {corpus.title} to learn from. Give less.")
        members, rest = order[:count], order[count:]
        is_whole = np.array_equal(members, np.arange(len(corpus.data)))
        key = corpus.key if is_whole else key_of(corpus.key, members, rest)
        return cls(
            key, corpus.key, corpus.data, members, rest if held_out else None, months[members] if by_age else None
        )

    @property
    def count(self) -> int | None:
        """None for a generated corpus, which has no end."""
        if isinstance(self.data, Generator):
            return None
        return len(self.data if self.members is None else self.members)

    @cached_property
    def months_key(self) -> int | None:
        return None if self.months is None else key_of(self.months)

    @property
    def held_out_count(self) -> int:
        return 0 if self.held_out is None else len(self.held_out)

    def part(self, heard: Any, rows: Array) -> Any:
        """These utterances or words of the data as they are in `heard`, which transforms have made of it."""
        assert not isinstance(self.data, Generator)
        if len(heard) < len(self.data):
            sources = rows_in(self.data, heard)
            rows = spans(np.searchsorted(sources, rows, "left"), np.searchsorted(sources, rows, "right")).values
        return taken(heard, rows) if isinstance(heard, Utterances) else heard.take(rows)


def rows_in(whole: Utterances | Sounds, part: Any) -> Array:
    """Where each utterance or word of the part is in the whole. A word with no sound goes with the next one."""
    if isinstance(whole, Utterances):
        return np.searchsorted(whole.positions, part.positions)
    first_sounds = np.searchsorted(whole.positions, part.positions.take(part.offsets[:-1], mode="clip"))
    return np.searchsorted(whole.offsets, first_sounds, "right") - 1
