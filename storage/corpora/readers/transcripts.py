"""Phonemic text: an utterance a line, with white space between words."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array, Ragged, offsets_of
from learners.data.utterances import MAX_ALPHABET, PHONE_TYPE, Alphabet, Utterances
from learners.errors import InputError

_TIE_BARS = "\u035c\u0361"
_MARKS = "\u0300-\u035b\u035d-\u0360\u0362-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ffːˑ"
_ONE_PHONE = f"\\S[{_MARKS}]*(?:[{_TIE_BARS}].[{_MARKS}]*)*"


class Word(NamedTuple):
    phones: Sequence[str]
    suffix_length: int = 0


class Transcript(NamedTuple):
    utterances: Utterances
    lines: Array  # (U,) the line of each utterance, from 1
    line_count: int


@dataclass(frozen=True)
class Notation:
    """What the user declares about their own symbols."""

    phones: tuple[str, ...] = ()  # those of several characters
    vowels: tuple[str, ...] | None = None
    suffix_mark: str | None = None
    ignored: tuple[str, ...] = ()
    is_spaced: bool = False  # whether white space parts the phones of a word

    def word_reader(self, split: Callable[[str], list[str]] | None = None) -> Callable[[str], Word]:
        declared = sorted({*self.phones, *(self.vowels or ())}, key=len, reverse=True)
        choices = [f"{re.escape(phone)}(?![{_TIE_BARS}{_MARKS}])" for phone in declared]
        phones_of = split or (str.split if self.is_spaced else re.compile("|".join([*choices, _ONE_PHONE])).findall)

        def read(text: str) -> Word:
            plain = unicodedata.normalize("NFC", text)
            for mark in self.ignored:
                plain = plain if mark in declared else plain.replace(mark, "")
            parts = [phones_of(part) for part in (plain.split(self.suffix_mark) if self.suffix_mark else [plain])]
            if not all(parts):
                where = f' on both sides of each "{self.suffix_mark}"' * (len(parts) > 1)
                raise InputError(f'"{text.strip()}" needs phones{where}. Correct or remove it.')
            return Word([phone for part in parts for phone in part], len(parts[-1]) if parts[1:] else 0)

        return read


def transcribe(
    lines: Iterable[Sequence[str]],
    read_word: Callable[[str], Word],
    vowels: Iterable[str] | None,
    source: str,
    place: Callable[[int], str] = "line {}".format,
) -> Transcript:
    """Builds arrays from lines of written words, reading each distinct word once."""
    type_of: dict[str, int] = {}
    tokens: list[int] = []
    lengths = []
    for line in lines:
        tokens += [type_of.setdefault(word, len(type_of)) for word in line]
        lengths.append(len(line))
    if not tokens:
        raise InputError(
            f"{source} has no utterance that can be read. Write one a line, with spaces between the words."
        )

    types = []
    for text in type_of:
        try:
            types.append(read_word(text))
        except InputError as error:
            line_number = np.searchsorted(offsets_of(lengths), tokens.index(type_of[text]), side="right")
            raise InputError(f"{source}, {place(int(line_number))}: {error}") from error
    symbols = tuple(sorted({phone for word in types for phone in word.phones}))
    if len(symbols) > MAX_ALPHABET:
        raise InputError(
            f"{source} has {len(symbols):,} distinct phones and the limit is {MAX_ALPHABET:,}. "
            "Give a phonemic transcript."
        )
    code_of = {symbol: code for code, symbol in enumerate(symbols)}
    coded = [tuple(code_of[phone] for phone in word.phones) for word in types]
    suffix_lengths = np.array([word.suffix_length for word in types], np.int32)
    marked = {phones[-length:] for phones, length in zip(coded, suffix_lengths, strict=True) if length}

    token_types, spoken = np.array(tokens), np.flatnonzero(lengths)
    utterances = Utterances(
        Alphabet(symbols, None if vowels is None else tuple(sorted(set(vowels) & set(symbols)))),
        Ragged.from_rows(coded, PHONE_TYPE).take(token_types),
        offsets_of(np.array(lengths)[spoken]),
        np.arange(len(spoken)),
        suffix_lengths[token_types] if marked else None,
        tuple(sorted(marked)),
    )
    return Transcript(utterances, spoken + 1, len(lengths))
