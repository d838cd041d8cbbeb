"""CHILDES transcripts in CHAT. Only headers and main tiers are read, so a bad dependent tier costs nothing."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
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
_HEADER = re.compile(r"^@(?:Languages|Participants|ID):.*(?:\n[ \t].*)*", re.MULTILINE)
_MAIN_TIER = re.compile(r"^\*(?:([^:\n]+):)?(.*(?:\n[ \t].*)*)", re.MULTILINE)
# Most tiers have no code in them, and need no parser.
_PLAIN = re.compile(r"\s*([a-zA-ZÀ-ÖØ-öø-ÿ', ]+)[.?!]\s*(?:\x15\d+_\d+\x15\s*)?")
_PROSODY, _LETTER = re.compile(r"[:^ˈˌ↑↓]"), re.compile(r"\w")


def read_chat(files: Iterable[tuple[str, str]], reading: Reading, account: Account) -> tuple[list[str], set[str]]:
    """The words on each line of the files, with none on a line that is no chosen utterance; and the languages."""
    lines: list[str] = []
    languages, chosen, others, out_of_age = set[str](), Counter[str](), Counter[str](), []
    for name, text in files:
        headers = _parsed(_HEADER.findall(text))
        if not _is_of_age(headers.ages()[0], reading):
            out_of_age.append(name)
            continue
        if not (tiers := list(_main_tiers(text, len(lines)))):
            account.notes.append(f"{name} has no utterances.")
            continue
        people = {person.code: person for person in headers.headers()[0].participants}
        speakers = Counter(code for _, code, _ in tiers if code)
        wanted = {code for code in speakers if _is_chosen(code, people.get(code), reading)}
        for code, count in speakers.items():
            role = people[code].role if code in people else "not declared"
            (chosen if code in wanted else others)[f"{code} ({role})"] += count
        languages.update(headers.headers()[0].languages[:1])
        account.files.append((len(lines) + 1, name))
        account.skipped |= {place + 1: ("a malformed line", f"*{tier}") for place, code, tier in tiers if not code}
        lines += [""] * (text.count("\n") + 1)
        for place, audible, words in _speech({place: tier for place, code, tier in tiers if code in wanted}):
            if _UNINTELLIGIBLE.search(audible):
                account.skipped[place + 1] = "unintelligible speech", audible
            elif not _LETTER.search(words):
                account.skipped[place + 1] = "having no words", audible
            else:
                lines[place] = words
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


def _parsed(lines: Iterable[str]) -> Any:
    from rustling.chat import CHAT

    return CHAT.from_strs(["\n".join(lines)], parallel=False, strict=False, mor_tier=None, gra_tier=None)


def _main_tiers(text: str, first: int) -> Iterator[tuple[int, str, str]]:
    """Each one's line, counted from `first`, its speaker and the rest."""
    place, counted = first, 0
    for match in _MAIN_TIER.finditer(text):
        place, counted = place + text.count("\n", counted, match.start()), match.start()
        yield place, (match[1] or "").strip(), match[2]


def _speech(tiers: dict[int, str]) -> Iterator[tuple[int, str, str]]:
    """Each tier's line, all that was audible, and its words: without retracings, and with replacements made."""
    coded = []
    for place, tier in tiers.items():
        if plain := _PLAIN.fullmatch(tier):
            yield place, plain[1], plain[1]
        else:
            coded.append(place)
    chat = _parsed(f"*ANY:\t{' '.join(tiers[place].split())}" for place in coded)
    for place, utterance, words in zip(coded, chat.utterances(), chat.words(by_utterance=True), strict=True):
        yield place, utterance.audible or "", _PROSODY.sub("", " ".join(words))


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
