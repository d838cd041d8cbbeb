"""Whose speech is read, and at what age of the child. CHAT files and tables choose alike."""

from collections import Counter
from typing import NamedTuple

from learners.errors import InputError
from storage.corpora.corpus import Account, first_few
from storage.corpora.reading import Reading

ADULT_YEARS = 18
TARGET_CHILD, TARGET_CODE = "target_child", "CHI"
_GROUPS = frozenset(["all", "adults", "children"])
_ALWAYS_ADULT = frozenset(["mother", "father", "parent", "grandmother", "grandfather", "adult", "target_adult"])
_CHILD_ROLES = frozenset(
    ["child", "sibling", "brother", "sister", "boy", "girl", "playmate", "cousin", "teenager", "baby", "infant"]
)
_CHILD_CODES = frozenset(["chi", "sib", "bro", "sis", "chn", "cxn", "och"])
_NO_PERSON = frozenset(["media", "environment", "toy", "text", "non_human", "lena", "playrole", "group", "audience"])
_UNKNOWN_PERSON = frozenset(["unidentified", "uncertain"])


class Speaker(NamedTuple):
    code: str
    role: str = ""
    years: int | None = None

    @property
    def label(self) -> str:
        return f"{self.code} ({self.role})" if self.code and self.role else self.code or self.role

    @property
    def group(self) -> str | None:
        """Either "adults" or "children", or None for one who is neither, or may be either."""
        role = (self.role or self.code).lower().replace(" ", "_")
        if role in _NO_PERSON:
            return None
        if role in _ALWAYS_ADULT:
            return "adults"
        if role == TARGET_CHILD:
            return "children"
        if self.years is not None:
            return "adults" if self.years >= ADULT_YEARS else "children"
        if role in _UNKNOWN_PERSON:
            return None
        is_child = role in _CHILD_ROLES or role.rstrip("0123456789") in _CHILD_CODES or self.code == TARGET_CODE
        return "children" if is_child else "adults"

    @property
    def names(self) -> set[str | None]:
        """All that the key `speakers` may call this speaker."""
        return {"all", self.code.lower(), self.role.lower().replace(" ", "_"), self.group}


class Choice:
    """Chooses speakers as the reading asks, and counts the utterances of each."""

    def __init__(self, reading: Reading) -> None:
        self._wanted = {name.lower(): name for name in reading.speakers or ["adults"]}
        self._chosen: Counter[Speaker] = Counter()
        self._left_out: Counter[Speaker] = Counter()

    def takes(self, speaker: Speaker, utterance_count: int) -> bool:
        is_chosen = not speaker.names.isdisjoint(self._wanted)
        (self._chosen if is_chosen else self._left_out)[speaker] += utterance_count
        return is_chosen

    def report(self, account: Account) -> None:
        for title, counts in [("Speakers", self._chosen), ("Left out", self._left_out)]:
            if counts:
                account.notes.append(f"{title}: {_tally(counts)}.")
        known = _GROUPS.union(*(speaker.names for speaker in self._chosen))
        if absent := [written for name, written in self._wanted.items() if name not in known]:
            account.notes.append(f"Given as speakers, but never heard: {first_few(absent)}.")
        if not self._chosen:
            raise no_utterance_chosen(account)


def no_utterance_chosen(account: Account) -> InputError:
    return InputError(f"no utterance was chosen. {' '.join(account.notes)} Check speakers, min_months and max_months.")


def _tally(counts: Counter[Speaker]) -> str:
    by_label: Counter[str] = Counter()
    for speaker, count in counts.items():
        by_label[speaker.label] += count
    tally = first_few([f"{label} {count:,}" for label, count in by_label.most_common()])
    return f"{tally} ({counts.total():,} in all)" if len(by_label) > 1 else tally


def limits_age(reading: Reading) -> bool:
    return reading.min_months is not None or reading.max_months is not None


def is_of_age(completed_months: int | None, reading: Reading) -> bool:
    """Whether the child's age is within the reading's limits. An unknown age is within none."""
    if completed_months is None:
        return not limits_age(reading)
    is_too_old = reading.max_months is not None and completed_months > reading.max_months
    return completed_months >= (reading.min_months or 0) and not is_too_old
