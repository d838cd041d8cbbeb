"""Files of pronunciations: the CMU dictionary, and a user's own in the common layouts."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from learners.errors import InputError
from storage.corpora.corpus import Account, first_few
from storage.corpora.downloads import PublishedFile
from storage.corpora.readers.notations.arpabet import (
    ARPABET,
    ARPABET_VOWELS,
    SILENCES,
    SPOKEN_NOISE,
    arpabet_phone,
    arpabet_symbols,
)
from storage.corpora.readers.notations.layout import are_phones, is_one_phone
from storage.corpora.readers.notations.phonemic import phonemic_reader
from storage.corpora.readers.transcripts import Meaning, Notation, Word
from storage.corpora.reading import Reading, Scope
from storage.table_files import HEADER_WITHIN, Cells
from storage.text import quoted, read_text
from storage.user_tables import TABLE_SUFFIXES, Table, cells_of_text, read_cells, read_table, table_of

CMU = PublishedFile(
    "cmusphinx/cmudict/a037efb8e3257326ade3642c80de8d9787ba6f97/cmudict.0.6d",
    "cc306454ecac55d47d83753c4ff2eac84367d6352574e67c62a38f23ca4ce702",
)
WORD_COLUMNS = ("word", "words", "orthography", "spelling")
PHONE_COLUMNS = ("phones", "phonemes", "pronunciation", "transcription", "ipa")

_COMMENT_STARTS = ("#", ";;;")
_AFTER_PHONES = (" #", ",", ";")
_DELIMITED = re.compile(r'"[^"]+"[\t;,]"|[^\s;,"]+[;,][^\t]+$')
_VARIANT_NUMBER = re.compile(r"(?<=.)\(\d+\)$")
_NUMBER = re.compile(r"\d+(?:[.,]\d*)?(?:[eE]-?\d+)?")
_DECIMAL = re.compile(r"\d+\.\d+(?:[eE]-?\d+)?")
_ENCLOSED = re.compile(r"/([^/]+)/(?:[,;\s].*)?|\[([^\]]+)\](?:[,;\s].*)?")


class Source(NamedTuple):
    """One dictionary. A pronunciation is read only when the corpus has its word."""

    entries: Mapping[str, str]
    read: Callable[[str], Meaning]
    is_arpabet: bool


class _Entry(NamedTuple):
    word: str
    phones: str
    probability: float = 1.0
    is_enclosed: bool = False  # in slashes or brackets


def cmu_entries() -> dict[str, Sequence[str]]:
    """Each word's first pronunciation. Three entries have a typing error in a phone, and are left out."""
    entries: dict[str, Sequence[str]] = {}
    for row in map(str.split, read_text(CMU.fetch()).splitlines()):
        if len(row) > 1 and not row[0].startswith(_COMMENT_STARTS):
            entries.setdefault(row[0].lower(), row[1:])
    invalid = {phone for phone in set().union(*entries.values()) if not arpabet_phone(phone)}
    return {word: phones for word, phones in entries.items() if invalid.isdisjoint(phones)}


def cmu_source() -> Source:
    entries = {word: " ".join(phones) for word, phones in cmu_entries().items()}
    return Source(entries, lambda text: Meaning([Word(_in_ipa(text))]), is_arpabet=True)


def own_source(path: Path, lowered: Callable[[str], str], reading: Reading, account: Account) -> Source:
    """Each word's likeliest pronunciation, or else its first. ARPAbet becomes IPA."""
    listed = [_entry(path, line, fields) for line, fields in _rows(path)]
    is_ascii = all(entry.phones.isascii() for entry in listed)
    listed = [_first_pronunciation(entry, is_ascii, reading) for entry in listed]
    spoken = [entry for entry in listed if entry.phones and not _is_no_speech(entry)]
    is_arpabet = 2 * sum(_has_arpabet_vowel(entry.phones, reading) for entry in spoken) > len(spoken)
    is_spaced = is_arpabet or _are_spaced(spoken)

    best: dict[str, _Entry] = {}
    left_out: dict[str, list[str]] = {}
    for entry in listed:
        if fault := _fault(entry, is_arpabet, is_spaced, reading):
            left_out.setdefault(fault, []).append(quoted(entry.word))
            continue
        word = lowered(_VARIANT_NUMBER.sub("", entry.word))
        if word not in best or entry.probability > best[word].probability:
            best[word] = entry
    for fault, words in left_out.items():
        account.notes.append(f"Left out {len(words):,} of the entries of {path.name} for {fault}: {first_few(words)}.")
    if not best:
        raise InputError(f"{path} has no pronunciations. Write a word and then its phones on each line.")

    entries = {word: entry.phones for word, entry in best.items()}
    account.scopes.add(Scope.SUFFIXES)
    read_arpabet = Notation(suffix_mark=reading.suffix_mark).word_reader(_in_ipa)
    if is_arpabet:
        return Source(entries, lambda text: Meaning([read_arpabet(text)]), is_arpabet=True)
    account.scopes.add(Scope.OWN_PHONES)
    return Source(entries, _phones_reader(list(entries.values()), is_spaced, reading), is_arpabet=False)


def _rows(path: Path) -> Iterator[tuple[int, Sequence[str]]]:
    """Each entry's line and fields. The first field is the word."""
    known = WORD_COLUMNS + PHONE_COLUMNS
    if path.suffix.lower() == ".parquet":
        return _table_rows(read_table(path, known))
    if path.suffix.lower() in TABLE_SUFFIXES:
        return _cell_rows(path, read_cells(path, known))
    text = read_text(path)
    lines = enumerate(map(str.strip, text.split("\n")), 1)
    entries = [(number, line) for number, line in lines if line and not line.startswith(_COMMENT_STARTS)]
    first = [line for _, line in entries[:HEADER_WITHIN]]
    is_delimited = 2 * sum(bool(_DELIMITED.match(line)) for line in first) > len(first)
    if is_delimited or any(_is_header(re.split(r'[\t;,"]', line)) for line in first):
        return _cell_rows(path, cells_of_text(path, text, known))
    rows = ((number, _fields(line)) for number, line in entries)
    return ((number, fields) for number, fields in rows if number > HEADER_WITHIN or not _is_header(fields))


def _cell_rows(path: Path, cells: Cells) -> Iterator[tuple[int, Sequence[str]]]:
    if any(map(_is_header, cells.rows[:HEADER_WITHIN])):
        yield from _table_rows(table_of(path, cells, PHONE_COLUMNS))
        return
    for line, row in zip(cells.lines, cells.rows, strict=True):
        filled = [row[0], *filter(None, row[1:])]
        yield line, _fields(row[0]) if len(row) == 1 else filled


def _is_header(cells: Sequence[str]) -> bool:
    names = {cell.strip().lower() for cell in cells}
    return not names.isdisjoint(WORD_COLUMNS) and not names.isdisjoint(PHONE_COLUMNS)


def _table_rows(table: Table) -> Iterator[tuple[int, Sequence[str]]]:
    words, phones = (table.column(table.find(names) or names[0]) for names in (WORD_COLUMNS, PHONE_COLUMNS))
    for line, word, cell in zip(table.lines, words, phones, strict=True):
        is_missing = cell == "NA" and line not in table.literal_na_lines
        yield line, [word] if is_missing else [word, cell]


def _fields(line: str) -> list[str]:
    """Where a line has a tab, the word runs up to it, and so may be a phrase."""
    if "\t" in line:
        return [field.strip() for field in line.split("\t") if field.strip()]
    word, *rest = line.split()
    number_count = next((place for place, token in enumerate(rest) if not _DECIMAL.fullmatch(token)), len(rest))
    return [word, *rest[:number_count], " ".join(rest[number_count:])]


def _entry(path: Path, line: int, fields: Sequence[str]) -> _Entry:
    """Numbers may stand before the phones, as for the Montreal Forced Aligner. The first is a probability."""
    word, *rest = fields
    if len(rest) > 1 and rest[-1].startswith("# "):
        rest.pop()
    probability = 1.0
    if len(rest) > 1 and all(map(_NUMBER.fullmatch, rest[:-1])) and (first := float(rest[0].replace(",", "."))) <= 1:
        probability, rest = first, rest[-1:]
    if len(rest) > 1 and not all(map(_is_phone_field, rest)):
        raise InputError(
            f"{path}, line {line}: it is not clear which column has the phones. "
            'Put a header above the entries, with the columns "word" and "phones".'
        )
    phones = " ".join(" ".join(rest).split())
    if enclosed := _ENCLOSED.fullmatch(phones):
        return _Entry(word, (enclosed[1] or enclosed[2]).strip(), probability, is_enclosed=True)
    return _Entry(word, phones, probability)


def _is_phone_field(field: str) -> bool:
    return bool(arpabet_phone(field)) or (is_one_phone(field) and not _NUMBER.fullmatch(field))


def _first_pronunciation(entry: _Entry, is_ascii: bool, reading: Reading) -> _Entry:
    """The entry without a comment or further pronunciations. In ASCII other than ARPAbet, those marks may be phones."""
    for mark in _AFTER_PHONES:
        phones, found, _ = entry.phones.partition(mark)
        is_declared = mark.strip() in (*reading.declared_phones, *reading.ignore, reading.suffix_mark)
        if found and not is_declared and (not is_ascii or _has_arpabet_vowel(phones, reading)):
            entry = entry._replace(phones=phones.strip())
    return entry


def _is_no_speech(entry: _Entry) -> bool:
    is_mark = entry.phones.upper() in (*SILENCES, SPOKEN_NOISE, "NSN")
    return is_mark and entry.phones.lower() != entry.word.lower()


def _arpabet_phones(text: str, reading: Reading) -> list[str | None]:
    unmarked = text.replace(reading.suffix_mark, " ") if reading.suffix_mark else text
    return [arpabet_phone(symbol) for symbol in arpabet_symbols(unmarked)]


def _has_arpabet_vowel(text: str, reading: Reading) -> bool:
    """Whether it is all ARPAbet with a vowel. Consonants alone could be of any alphabet."""
    phones = _arpabet_phones(text, reading)
    return all(phones) and any(phone in ARPABET_VOWELS for phone in phones)


def _in_ipa(text: str) -> list[str]:
    return [ARPABET[arpabet_phone(symbol) or ""] for symbol in arpabet_symbols(text)]


def _are_spaced(entries: Sequence[_Entry]) -> bool:
    """Whether spaces part the phones. Entries that could be a single phone say nothing about that."""
    telling = [entry.phones for entry in entries if " " in entry.phones or not is_one_phone(entry.phones)]
    spaced = [phones for phones in telling if " " in phones]
    return 2 * len(spaced) > len(telling) or are_phones(" ".join(spaced[:1_000]).split())


def _fault(entry: _Entry, is_arpabet: bool, is_spaced: bool, reading: Reading) -> str | None:
    if not entry.phones or not entry.word:
        return "lacking the word or its phones"
    if _is_no_speech(entry):
        return "marking noise or silence"
    if is_arpabet and not all(_arpabet_phones(entry.phones, reading) or [None]):
        return "a phone that is no ARPAbet"
    if not is_arpabet and re.search("[A-Z]{2}[012]", entry.phones) and _has_arpabet_vowel(entry.phones, reading):
        return "being ARPAbet among other phones"
    if not is_spaced and " " in entry.phones and not entry.is_enclosed:
        return "a space among phones that have none between them"
    return None


def _phones_reader(pronunciations: list[str], is_spaced: bool, reading: Reading) -> Callable[[str], Meaning]:
    read_joined = phonemic_reader(pronunciations, reading, None)
    if not is_spaced:
        return read_joined
    read_spaced = phonemic_reader(pronunciations, reading, " ")
    phones = {phone for text in pronunciations if " " in text for phone in text.split()}

    def read(text: str) -> Meaning:
        is_joined = " " not in text and text not in phones and not is_one_phone(text)
        return read_joined(text) if is_joined else read_spaced(text)

    return read
