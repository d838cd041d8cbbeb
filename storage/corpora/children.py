"""Which child heard each utterance, and at what age."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array
from storage.text import plain_name

DAYS_PER_MONTH = 365.25 / 12
UNNAMED = -1


class Visit(NamedTuple):
    """A stretch of lines, which lasts until the next begins."""

    first_line: int
    study: str  # the collection that the child belongs to, if the files say
    child: str  # empty if unknown
    months: float  # NaN if unknown


class Children(NamedTuple):
    names: tuple[str, ...]
    child_of: Array  # (U,) positions among the names, or UNNAMED
    months: Array  # (U,)

    @classmethod
    def of(cls, visits: Sequence[Visit], lines: Array) -> "Children":
        """Takes the line of each utterance. Namesakes from different studies are different children."""
        heard, visit_of = np.unique(
            np.searchsorted([each.first_line for each in visits], lines, "right") - 1, False, True
        )
        visits = [visits[number] for number in heard.tolist()]
        firsts: dict[tuple[str, str], Visit] = {}
        for visit in visits:
            if visit.child:
                firsts.setdefault(_identity(visit), visit)
        namesakes = Counter(child for _, child in firsts)
        names = [f"{v.study}/{v.child}" if namesakes[plain_name(v.child)] > 1 else v.child for v in firsts.values()]
        numbers = {identity: number for number, identity in enumerate(firsts)}
        child_of = np.array([numbers.get(_identity(visit), UNNAMED) for visit in visits], np.int32)
        return cls(tuple(names), child_of[visit_of], np.array([visit.months for visit in visits])[visit_of])

    def take(self, utterances: Array) -> "Children":
        return self._replace(child_of=self.child_of[utterances], months=self.months[utterances])


def _identity(visit: Visit) -> tuple[str, str]:
    return plain_name(visit.study), plain_name(visit.child)
