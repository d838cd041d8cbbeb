"""From spelling to phones, through the CMU dictionary or the user's own."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from learners.errors import InputError
from storage.corpora.corpus import Account
from storage.corpora.readers.notations.arpabet import ARPABET_VOWELS
from storage.corpora.readers.notations.dictionary_files import Source, cmu_source, own_source
from storage.corpora.readers.notations.spelling import COMPOUND_MARKS, Spelling
from storage.corpora.readers.transcripts import Meaning, Word
from storage.corpora.reading import Reading
from storage.paths import user_path
from storage.text import quoted

CMU_NAME = "cmu"
_SIBILANTS = frozenset(["s", "z", "ʃ", "ʒ", "tʃ", "dʒ"])
_VOICELESS = frozenset("ptkfθ")
_LETTERS_THAT_ARE_WORDS = ("a", "y")  # and that sound otherwise as letters
_COMPOUND_MARK = re.compile(f"[-{COMPOUND_MARKS}]")


class Dictionary:
    """Pronounces the words of one text. The first source that has a word gives it."""

    def __init__(self, chunks: Iterable[str], reading: Reading, folder: Path, account: Account) -> None:
        # The suffix mark and the phones are those of the dictionary, and so is any mark that spelling has too.
        ignored = [mark for mark in reading.ignore if not re.search(r"[\w'-]", mark)]
        spelling = Spelling(chunks, replace(reading, phones=(), vowels=None), ignored)
        self._suffix_mark = reading.suffix_mark
        self._sources: list[Source] = []
        for name in reading.dictionary or [CMU_NAME]:
            if name.lower() == CMU_NAME:
                self._sources.append(cmu_source())
            else:
                self._sources.append(own_source(user_path(name, folder), spelling.lowered, reading, account))
        self._is_english = any(source.is_arpabet for source in self._sources)
        self.read = spelling.reader(self._read_word)

    @property
    def vowels(self) -> tuple[str, ...] | None:
        return tuple(ARPABET_VOWELS.values()) if self._is_english else None

    def _read_word(self, written: str) -> Meaning:
        if meaning := self._listed(written) or self._marked(written):
            return meaning
        if self._suffix_mark and self._suffix_mark not in f"-{COMPOUND_MARKS}" and self._suffix_mark in written:
            raise InputError(f"{quoted(written)} has the suffix_mark. With spelling, it goes in the dictionary.")
        bare = written.strip("'")
        if any(mark in bare for mark in COMPOUND_MARKS):
            return self._compound(bare) or _unknown([bare])
        # Hyphens part words, unless the dictionary has the whole.
        parts = bare.split("-")
        meanings = [self._listed(part) or self._possessive(part) for part in parts]
        if unknown := [part for part, meaning in zip(parts, meanings, strict=True) if not meaning]:
            return _unknown(unknown)
        known = list(filter(None, meanings))
        words = [word for meaning in known for word in meaning.words]
        return Meaning(words, [change for meaning in known for change in meaning.changes])

    def _listed(self, word: str) -> Meaning | None:
        for source in self._sources:
            if word in source.entries:
                try:
                    meaning = source.read(source.entries[word])
                except InputError as error:
                    raise InputError(f"the dictionary's entry for {quoted(word)}: {error}") from error
                if meaning.words:
                    return meaning
        return None

    def _possessive(self, word: str) -> Meaning | None:
        """An English word with 's that the dictionary has only without it."""
        if not self._is_english or not word.endswith("'s"):
            return None
        return _with_s(self._listed(word.removesuffix("'s")), "Words with 's built from their stems")

    def _compound(self, word: str) -> Meaning | None:
        """One word, whether the dictionary has it whole or has its parts."""
        parts = _COMPOUND_MARK.split(word)
        for mark in f"-{COMPOUND_MARKS}":
            if whole := self._listed(mark.join(parts)):
                return whole
        if all(len(part) == 1 for part in parts) and (letters := self._letters(parts)):
            return letters
        closed = self._listed("".join(parts))
        # A lone consonant is more likely an ending, as in dog-s, than the name of a letter.
        if closed and any(len(part) == 1 and part not in "aiou" for part in parts):
            return closed
        meanings = [self._listed(part) or self._possessive(part) for part in parts]
        return _joined(meanings, "Compounds built from their parts") or closed

    def _marked(self, written: str) -> Meaning | None:
        """A word with one of CHAT's form markers. One that is written in phones has no spelling to look up."""
        word, _, marker = written.partition("@")
        if marker in ("l", "k"):
            return self._letters(_COMPOUND_MARK.sub("", word)) or _unknown([written])
        if marker == "ls" and self._is_english:
            return _with_s(self._letters(word), "Plurals of letters built") or _unknown([written])
        return _unknown([written]) if marker else None

    def _letters(self, letters: Sequence[str]) -> Meaning | None:
        names = []
        for letter in letters:
            name = self._listed(f"{letter}@l") or self._listed(f"{letter}.")
            names.append(name if name or letter in _LETTERS_THAT_ARE_WORDS else self._listed(letter))
        return _joined(names, "Words read as the names of letters")


def _unknown(words: Sequence[str]) -> Meaning:
    return Meaning(skip_reason="a word that the dictionary lacks", unknown_words=words)


def _joined(parts: Sequence[Meaning | None], change: str) -> Meaning | None:
    """One word of these parts, or None if any is unknown."""
    known = list(filter(None, parts))
    if not known or len(known) < len(parts):
        return None
    words = [word for part in known for word in part.words]
    starts = accumulate((len(word.phones) for word in words), initial=0)
    breaks = [start + count for word, start in zip(words, starts, strict=False) for count in (0, *word.syllable_breaks)]
    phones, is_marked = [phone for word in words for phone in word.phones], all(word.is_marked for word in words)
    whole = Word(phones, words[-1].suffix_length, tuple(breaks[1:]), is_marked)
    return Meaning([whole], [change, *(each for part in known for each in part.changes)])


def _with_s(stem: Meaning | None, change: str) -> Meaning | None:
    if stem is None:
        return None
    phones = stem.words[0].phones
    if phones[-1] in _SIBILANTS:
        ending = ["ɪ", "z"]
    elif phones[-1] in _VOICELESS:
        ending = ["s"]
    else:
        ending = ["z"]
    return Meaning([Word([*phones, *ending])], [change, *stem.changes])
