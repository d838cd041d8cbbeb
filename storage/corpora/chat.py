"""CHILDES transcripts in the CHAT format."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from learners.errors import InputError
from storage.corpora.corpus import Account
from storage.corpora.reading import Reading

ADULT_YEARS = 18
_NOT_ADULTS = {
    *("target_child", "child", "sibling", "brother", "sister", "boy", "girl", "playmate", "cousin", "teenager"),
    *("media", "environment", "toy", "text", "non_human", "unidentified", "uncertain"),
}
_UNINTELLIGIBLE = re.compile(r"\b(?:xxx?|yyy?|www)\b")


def read_chat(files: Iterable[tuple[str, str]], reading: Reading, account: Account) -> tuple[list[str], set[str]]:
    """The words on each line of the files, with none on a line that is no chosen utterance; and the languages."""
    from rustling.chat import CHAT

    lines: list[str] = []
    languages, chosen, others, out_of_age = set[str](), Counter[str](), Counter[str](), []
    for name, text in files:
        # Only main tiers and headers are read, so a bad dependent tier costs nothing.
        chat = CHAT.from_strs([text], parallel=False, strict=False, mor_tier=None, gra_tier=None)
        if not _is_of_age(chat.ages()[0], reading):
            out_of_age.append(name)
            continue
        header, first, written = chat.headers()[0], len(lines), text.split("\n")
        people = {person.code: person for person in header.participants}
        spoken = [each for each in chat.utterances() if each.participant]
        places = [index for index, line in enumerate(written) if line.startswith("*")]
        if not spoken:
            account.notes.append(f"{name} has no utterances.")
            continue
        languages.update(header.languages[:1])
        account.files.append((first + 1, name))
        lines += [""] * len(written)
        for place in places:
            code = written[place][1:].partition(":")[0].strip()
            if not spoken or str(spoken[0].participant).strip() != code or ":" not in written[place]:
                account.skipped[first + place + 1] = "a malformed line", written[place]
                continue
            utterance, person = spoken.pop(0), people.get(code)
            speaker = f"{code} ({person.role if person else 'not declared'})"
            if not _is_chosen(code, person, reading):
                others[speaker] += 1
                continue
            chosen[speaker] += 1
            words = [
                re.sub(r"[:^ˈˌ↑↓]", "", token.word) for token in utterance.tokens or () if re.search(r"\w", token.word)
            ]
            if _UNINTELLIGIBLE.search(utterance.audible or "") or not words:
                reason = (
                    "unintelligible speech" if _UNINTELLIGIBLE.search(utterance.audible or "") else "having no words"
                )
                account.skipped[first + place + 1] = reason, utterance.audible or ""
            else:
                lines[first + place] = " ".join(words)
    account.notes += [
        f"{title}: {_tally(counts)}." for title, counts in [("Speakers", chosen), ("Left out", others)] if counts
    ]
    if out_of_age:
        account.notes.append(f"Left out for the child's age, or for giving none: {', '.join(out_of_age)}.")
    if not chosen:
        raise InputError(
            f"no utterance was chosen. {' '.join(account.notes)} Check speakers, min_months and max_months."
        )
    return lines, languages


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common())


def _is_of_age(age: Any, reading: Reading) -> bool:
    """In completed months."""
    if reading.min_months is None and reading.max_months is None:
        return True
    months = None if age is None else 12 * age.years + (age.months or 0)
    oldest = float("inf") if reading.max_months is None else reading.max_months
    return months is not None and (reading.min_months or 0) <= months <= oldest


def _is_chosen(code: str, person: Any, reading: Reading) -> bool:
    role = (person.role if person else "").lower()
    is_adult = person.age.years >= ADULT_YEARS if person and person.age else code != "CHI" and role not in _NOT_ADULTS
    wanted = {speaker.lower() for speaker in reading.speakers} or {"adults"}
    return not wanted.isdisjoint({"all", code.lower(), role, "adults" if is_adult else "children"})
