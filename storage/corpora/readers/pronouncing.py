"""ARPAbet, and from spelling to phones through the CMU dictionary or the user's own."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from learners.errors import InputError
from storage.corpora.corpus import Account
from storage.corpora.downloads import PublishedFile
from storage.corpora.readers.transcripts import Word
from storage.text import read_text
from storage.user_tables import TABLE_SUFFIXES, read_table

CMU = PublishedFile(
    "cmusphinx/cmudict/a037efb8e3257326ade3642c80de8d9787ba6f97/cmudict.0.6d",
    "cc306454ecac55d47d83753c4ff2eac84367d6352574e67c62a38f23ca4ce702",
)


def _key(pairs: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in pairs.split())


# The IPA is that of the built-in English corpora.
ARPABET_VOWELS = _key("AA:ɑ AE:æ AH:ʌ AO:ɔ AW:aʊ AX:ə AXR:ɚ AY:aɪ EH:ɛ ER:ɚ EY:e IH:ɪ IX:ɨ IY:i OW:o OY:ɔɪ UH:ʊ UW:u")
ARPABET_VOWELS |= _key("EL:l̩ EM:m̩ EN:n̩")
ARPABET = ARPABET_VOWELS | _key("CH:tʃ DH:ð DX:ɾ HH:h JH:dʒ NG:ŋ SH:ʃ TH:θ Y:j ZH:ʒ")
ARPABET |= {letter: letter.lower() for letter in "BDFGKLMNPRSTVWZ"}
_WORD = re.compile(r"(?:[^\W_]|[\u0300-\u036f'])+(?:-(?:[^\W_]|[\u0300-\u036f'])+)*")


def arpabet_phone(text: str) -> str | None:
    """Without its stress. Letter case means nothing in ARPAbet."""
    phone = text.upper().rstrip("012")
    return phone if phone in ARPABET else None


def in_ipa(phones: Sequence[str]) -> list[str]:
    return ["ə" if phone.upper() == "AH0" else ARPABET[phone.upper().rstrip("012")] for phone in phones]


def _entries(rows: Iterable[Sequence[str]]) -> dict[str, Sequence[str]]:
    """Each word's first pronunciation."""
    entries: dict[str, Sequence[str]] = {}
    for row in rows:
        if len(row) > 1 and not row[0].startswith(("#", ";;;")):
            entries.setdefault(_plain(row[0]), row[1:])
    return entries


def cmu_entries() -> dict[str, Sequence[str]]:
    """Three of its entries have a typing error in a phone, and are left out."""
    entries = _entries(map(str.split, read_text(CMU.fetch()).splitlines()))
    invalid = {phone for phone in set().union(*entries.values()) if phone.rstrip("012") not in ARPABET}
    return {word: phones for word, phones in entries.items() if invalid.isdisjoint(phones)}


class Dictionary:
    """The first source that has a word gives it. "cmu" names the CMU dictionary. ARPAbet becomes IPA."""

    def __init__(self, sources: Sequence[str], folder: Path, read_word: Callable[[str], Word]) -> None:
        self._read_word = read_word
        self._sources: list[tuple[Mapping[str, Sequence[str]], bool]] = []
        for source in sources:
            entries = cmu_entries() if source.lower() == "cmu" else _own_entries(folder / Path(source).expanduser())
            self._sources.append((entries, all(map(arpabet_phone, set().union(*entries.values())))))

    @property
    def vowels(self) -> tuple[str, ...] | None:
        return tuple(ARPABET_VOWELS.values()) if any(is_arpabet for _, is_arpabet in self._sources) else None

    def __contains__(self, word: str) -> bool:
        return any(word in entries for entries, _ in self._sources)

    def read(self, word: str) -> Word:
        entries, is_arpabet = next(source for source in self._sources if word in source[0])
        return Word(in_ipa(entries[word])) if is_arpabet else self._read_word(" ".join(entries[word]))

    def known_words(self, lines: Iterable[str], account: Account) -> Iterator[list[str]]:
        """An utterance with an unknown word is skipped whole, since closing the gap would invent a sequence."""
        parts: dict[str, list[str]] = {}
        unknown: set[str] = set()
        for number, line in enumerate(lines, 1):
            words = []
            for written in written_words(line):
                if written not in parts:
                    parts[written] = [written] if written in self else written.strip("'").split("-")
                    unknown.update(part for part in parts[written] if part not in self)
                words += parts[written]
            if not unknown.isdisjoint(words):
                account.unknown_words.update(word for word in words if word in unknown)
                account.skipped[number], words = ("a word that the dictionary lacks", line), []
            yield words


def written_words(line: str) -> list[str]:
    """In lower case and without punctuation."""
    return [word for word in _WORD.findall(_plain(line)) if word != "'"]


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", text.lower().replace("’", "'"))


def _own_entries(path: Path) -> dict[str, Sequence[str]]:
    if path.suffix.lower() in TABLE_SUFFIXES:
        table = read_table(path, ["word", "phones"])
        rows = [
            [word, *phones.split()] for word, phones in zip(table.column("word"), table.column("phones"), strict=True)
        ]
    else:
        rows = [line.split() for line in read_text(path).splitlines()]
    if not (entries := _entries(rows)):
        raise InputError(f"{path} has no pronunciations. Write a word and then its phones on each line.")
    return entries
