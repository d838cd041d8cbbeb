"""CHILDES transcripts in CHAT. Only headers and main tiers are read, so a bad dependent tier costs nothing."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from learners.errors import InputError
from storage.corpora.children import DAYS_PER_MONTH, Visit
from storage.corpora.corpus import Account, first_few
from storage.corpora.readers.chat_tiers import MALFORMED, TierReader, UnusableTier
from storage.corpora.readers.notations.layout import WRITTEN_NOTATIONS
from storage.corpora.readers.speakers import TARGET_CHILD, TARGET_CODE, Choice, Speaker, is_of_age
from storage.corpora.reading import Reading, Scope

_ENGLISH = frozenset(["eng", "en"])
_START = re.compile(r"\s*(?:@(?:UTF8|Begin|Languages|Participants)\b|\*[A-Z0-9]{3,7}:\s)")
_HEADER = re.compile(r"\n[ \t]*@(Languages|Participants|ID|Age of \w+|Birth of \w+):(.*(?:\n[ \t]+[^@*%\s].*)*)")
_AGE = re.compile(r"(\d{1,3})(?:;(\d{0,2})(?:\.(\d{1,2}))?|$)")
_TIER_START = re.compile(r"[*%][\w-]+:|@\w")
_ENDED = re.compile(r"[.?!\]\x15]\s*$")
_ID_FIELD_COUNT = 8


class _Age(NamedTuple):
    months: int  # completed
    days: int


class _File(NamedTuple):
    name: str
    text: str
    language: str | None
    speakers: dict[str, Speaker]  # by code
    child: tuple[str, str]  # what tells the target child from others: the study, and a name
    age: _Age | None  # the child's

    @property
    def months(self) -> int | None:
        return self.age.months if self.age else None

    def visit(self, first_line: int) -> Visit:
        study, name = self.child
        months = self.age.months + self.age.days / DAYS_PER_MONTH if self.age else math.nan
        return Visit(first_line, study, "" if name == "." else name, months)


def is_chat(name: str, text: str) -> bool:
    return name.lower().endswith(".cha") or bool(_START.match(text))


def read_chat(texts: Iterable[tuple[str, str]], reading: Reading, account: Account) -> tuple[list[str], Reading]:
    """The words on each line of the files, with none on a line that is no chosen utterance; and how to read them."""
    account.scopes |= {Scope.SPEAKERS, Scope.AGES}
    files = _by_child_and_age([_with_headers(name, text) for name, text in texts])
    if out_of_age := [file.name for file in files if not is_of_age(file.months, reading)]:
        account.notes.append(f"Left out for the child's age, or for giving none: {first_few(out_of_age)}.")
    files = [file for file in files if is_of_age(file.months, reading)]

    is_phonemic = reading.notation not in (None, *WRITTEN_NOTATIONS)
    readers = {each: TierReader(each, reading.suffix_mark, is_phonemic) for each in {file.language for file in files}}
    lines: list[str] = []
    choice, languages, silent = Choice(reading), set(), []
    for file in files:
        first_line, written = len(lines) + 1, file.text.split("\n")
        if not (tiers := list(_main_tiers(written))):
            silent.append(file.name)
            continue
        account.files.append((first_line, file.name))
        account.visits.append(file.visit(first_line))
        languages.add(file.language or "eng")
        lines += [""] * len(written)
        for place, words in _chosen_speech(file, tiers, choice, readers[file.language], first_line, account):
            lines[place - 1] = words
    if silent:
        account.notes.append(f"No utterances in {first_few(silent)}.")
    choice.report(account)
    if len(languages) > 1:
        account.notes.append(f"The files are in several languages: {first_few(sorted(languages))}.")
    if reading.notation:
        return lines, reading
    if reading.dictionary or languages <= _ENGLISH:
        return lines, replace(reading, notation="spelling")
    account.notes.append("It is not all English, so letters stand for phones. A dictionary would do better.")
    return lines, replace(reading, notation="letters")


def _chosen_speech(
    file: _File,
    tiers: list[tuple[int, str, str]],
    choice: Choice,
    reader: TierReader,
    first_line: int,
    account: Account,
) -> Iterator[tuple[int, str]]:
    """The line and the words of each utterance that is chosen and can be used."""
    counts = Counter(code for _, code, _ in tiers if code)
    chosen = {code for code, count in counts.items() if choice.takes(file.speakers.get(code, Speaker(code)), count)}
    for place, code, tier in tiers:
        if code in chosen:
            try:
                yield first_line + place, reader.words(tier, account.changes)
            except UnusableTier as reason:
                account.skipped[first_line + place] = str(reason), " ".join(tier.partition("\x15")[0].split())
        elif not code:
            account.skipped[first_line + place] = MALFORMED, tier


def _main_tiers(lines: list[str]) -> Iterator[tuple[int, str, str]]:
    """Each main tier's line from 0, its speaker's code and its text. A line that is no CHAT has no code."""
    place, code, parts = 0, "", list[str]()
    for number, line in enumerate(lines):
        text = line.lstrip()
        if not text:
            continue
        is_indented = len(text) < len(line)
        if is_indented and not _TIER_START.match(text):
            if parts:
                parts.append(text)
            continue
        if text[0] not in "*%@" and parts and not _ENDED.search(parts[-1][-20:]):
            parts.append(text)  # a continuation that has lost its tab
            continue
        if parts:
            yield place, code, " ".join(parts)
            parts = []
        if text[0] == "*" and ":" in text:
            speaker, _, rest = text.partition(":")
            place, code, parts = number, speaker[1:].strip(), [rest]
        elif text[0] not in "%@":
            yield number, "", text
    if parts:
        yield place, code, " ".join(parts)


def _with_headers(name: str, text: str) -> _File:
    headers: dict[str, list[str]] = {}
    for key, value in _HEADER.findall(f"\n{text}"):
        headers.setdefault(key, []).append(" ".join(value.split()))

    speakers, given_names = {}, {}
    for participant in ",".join(headers.get("Participants", [])).split(","):
        if words := participant.split():
            speakers[words[0]] = Speaker(words[0], words[-1] if len(words) > 1 else "")
            given_names[words[0]] = " ".join(words[1:-1])
    ages = {code: {_age(age) for age in headers.get(f"Age of {code}", [])} for code in speakers}
    corpus_names, roles = {}, dict[str, str]()
    for identity in headers.get("ID", []):
        fields = [field.strip() for field in identity.split("|")] + [""] * _ID_FIELD_COUNT
        _, corpus_name, code, age, _, _, _, role = fields[:_ID_FIELD_COUNT]
        if roles.setdefault(code, role) != role:
            raise InputError(f"{name} gives {code} two roles. Keep each transcript in a file of its own.")
        speakers[code] = Speaker(code, role or speakers.get(code, Speaker(code)).role)
        corpus_names[code] = corpus_name
        ages.setdefault(code, set()).add(_age(age))
    age_of = {code: _only(each - {None}) for code, each in ages.items()}
    speakers = {code: _aged(speaker, age_of[code]) for code, speaker in speakers.items()}

    targets = [code for code, speaker in speakers.items() if speaker.role.lower() == TARGET_CHILD]
    target = targets[0] if targets and TARGET_CODE not in targets else TARGET_CODE
    # Several target children without the usual code have an age only if they share it.
    target_age = age_of.get(target) if target == TARGET_CODE else _only({age_of[code] for code in targets})
    # A child without a name is known by the date of birth, or else by the folder.
    known_by = given_names.get(target) or headers.get(f"Birth of {target}", [str(PurePosixPath(name).parent)])[0]
    languages = " ".join(headers.get("Languages", [])).replace(",", " ").split()
    language = languages[0].lower() if languages else None
    return _File(name, text, language, speakers, (corpus_names.get(target, ""), known_by), target_age)


def _age(written: str) -> _Age | None:
    """Reads years;months.days, as in 1;02.15."""
    match = _AGE.match(written)
    return _Age(12 * int(match[1]) + int(match[2] or 0), int(match[3] or 0)) if match else None


def _only(ages: set[_Age | None]) -> _Age | None:
    return next(iter(ages)) if len(ages) == 1 else None


def _aged(speaker: Speaker, age: _Age | None) -> Speaker:
    return speaker._replace(years=age.months // 12) if age else speaker


def _by_child_and_age(files: list[_File]) -> list[_File]:
    """The children come in the order of their first files. Files of one age, or of none, keep their order."""
    ranks = {child: rank for rank, child in enumerate(dict.fromkeys(file.child for file in files))}
    return sorted(files, key=lambda file: (ranks[file.child], file.age is None, file.age or ()))
