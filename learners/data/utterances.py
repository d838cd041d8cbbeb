"""Transcribed speech: what segmenters and the affix learner take."""

import unicodedata
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar, NamedTuple

import numpy as np

from learners.data.ragged import Array, Ragged, offsets_of, spans
from learners.errors import InputError

Phones = tuple[int, ...]
"""A string of phones, as positions in an alphabet."""

PHONE_TYPE = np.int16
MAX_ALPHABET = 4_000
SCRIPT_G = "\u0261"


def with_plain_g(text: str) -> str:
    """The IPA accepts two shapes of g for one sound. This gives both as the Latin letter."""
    return text.replace(SCRIPT_G, "g")


@dataclass(frozen=True)
class Alphabet:
    symbols: tuple[str, ...]
    vowels: tuple[str, ...] | None = None  # None where the corpus does not say

    def read(self, text: str) -> Phones:
        """Splits text into phones, longest first. A space forces a split: "t ʃ" is two phones."""
        phones, codes = [], self.codes()
        for rest in with_plain_g(unicodedata.normalize("NFC", text)).split():
            while rest:
                symbol = max(filter(rest.startswith, codes), key=len, default=None)
                if symbol is None:
                    raise InputError(
                        f'"{text}" has the symbol "{rest[0]}", which the corpus lacks. '
                        f"Spell it with the corpus's phones: {' '.join(self.symbols)}"
                    )
                phones.append(codes[symbol])
                rest = rest[len(symbol) :]
        return tuple(phones)

    def codes(self) -> dict[str, int]:
        """The position of each phone, by its spelling with a plain g."""
        return {with_plain_g(symbol): code for code, symbol in enumerate(self.symbols)}

    def lacking(self, other: "Alphabet") -> tuple[str, ...]:
        """The other's phones that this alphabet does not have."""
        codes = self.codes()
        return tuple(symbol for symbol in other.symbols if with_plain_g(symbol) not in codes)

    def joined(self, other: "Alphabet") -> "Alphabet":
        """This alphabet with the other's new phones after its own."""
        vowels = tuple(dict.fromkeys(self.vowels + (other.vowels or ()))) if self.vowels else self.vowels
        return Alphabet(self.symbols + self.lacking(other), vowels)

    def spell(self, phones: Phones | Array, separator: str = "") -> str:
        return separator.join(self.symbols[phone] for phone in phones)


class Speech(NamedTuple):
    """Utterances without word boundaries: all that a segmenter may see."""

    phones: Array  # (P,) int16
    offsets: Array  # (U + 1,) int64, into phones
    is_vowel: Array  # (A,) bool, for each phone of the alphabet
    symbols: tuple[str, ...]

    def followed_by(self, more: "Speech | None") -> "Speech":
        if more is None:
            return self
        offsets = np.concatenate([self.offsets, self.offsets[-1] + more.offsets[1:]])
        return self._replace(phones=np.concatenate([self.phones, more.phones]), offsets=offsets)


@dataclass(frozen=True, eq=False)
class Utterances:
    unit: ClassVar[str] = "utterances"

    alphabet: Alphabet
    words: Ragged  # the phones of each word token
    offsets: Array  # (U + 1,) into words
    positions: Array  # (U,) each utterance's place in its corpus, from 0
    suffix_lengths: Array | None = None  # (W,) phones in each token's marked suffix; None if unmarked
    marked_suffixes: tuple[Phones, ...] = ()  # every suffix that the whole corpus marks
    has_words: bool = True  # else each utterance stands as one word, and nothing can be scored

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def volume(self) -> int:
        """How much there is to process, for estimates of cost: phones."""
        return len(self.words.values)

    def take(self, utterances: Array) -> "Utterances":
        tokens = spans(self.offsets[utterances], self.offsets[utterances + 1])
        return Utterances(
            self.alphabet,
            self.words.take(tokens.values),
            tokens.offsets,
            self.positions[utterances],
            None if self.suffix_lengths is None else self.suffix_lengths[tokens.values],
            self.marked_suffixes,
            self.has_words,
        )

    def spelt(self) -> list[list[tuple[str, ...]]]:
        """Each utterance as a list of words, and each word as a tuple of phones."""
        phones = np.array(self.alphabet.symbols, object)[self.words.values].tolist()
        words = [tuple(phones[start:end]) for start, end in pairwise(self.words.offsets.tolist())]
        return [words[start:end] for start, end in pairwise(self.offsets.tolist())]

    def speech(self) -> Speech:
        is_vowel = np.isin(self.alphabet.symbols, self.alphabet.vowels or ())
        return Speech(self.words.values, self.words.offsets[self.offsets], is_vowel, self.alphabet.symbols)

    def recoded(self, alphabet: Alphabet) -> "Utterances":
        """The same speech in another alphabet, which must have all its phones."""
        code_of = alphabet.codes()
        codes = np.array([code_of[with_plain_g(symbol)] for symbol in self.alphabet.symbols], PHONE_TYPE)
        marked = tuple(tuple(codes[list(suffix)].tolist()) for suffix in self.marked_suffixes)
        words = Ragged(codes[self.words.values], self.words.offsets)
        return replace(self, alphabet=alphabet, words=words, marked_suffixes=marked)

    def cut(self, word_ends: Array) -> "Utterances":
        """The same speech with other words. word_ends (P,) is true at each word's last phone."""
        utterance_offsets = self.words.offsets[self.offsets]
        is_boundary = np.concatenate([[True], word_ends])
        is_boundary[utterance_offsets] = True
        return replace(
            self,
            words=Ragged(self.words.values, np.flatnonzero(is_boundary)),
            offsets=offsets_of(is_boundary)[utterance_offsets],
            suffix_lengths=None,
            has_words=True,
        )
