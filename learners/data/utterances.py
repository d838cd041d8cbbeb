"""Transcribed speech: what segmenters and the affix learner take."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import ClassVar, NamedTuple

import numpy as np

from learners.data.fields import added_field
from learners.data.ragged import Array, Ragged, joined, offsets_of, slices, spans
from learners.errors import InputError

Phones = tuple[int, ...]
"""A string of phones, as positions in an alphabet."""

PHONE_TYPE = np.int16
MAX_ALPHABET = 4_000
SCRIPT_G = "\u0261"
IPA_VOWELS = "aeiouyæɑɒɐəɚɛɜɝɞɘɤɨɪɔɵøœɶʉʊʌɯʏᵻᵿ"
_SYLLABIC = "\u0329\u030d"


def with_plain_g(text: str) -> str:
    """The IPA accepts two shapes of g for one sound. This gives both as the Latin letter."""
    return text.replace(SCRIPT_G, "g")


def is_vowel_letter(phone: str, otherwise: bool = False) -> bool:
    """Whether a phone is a vowel in the IPA. `otherwise` is for a capital or a sign, which the IPA does not have."""
    letters = unicodedata.normalize("NFD", phone)
    if letters[0] in IPA_VOWELS or any(mark in letters for mark in _SYLLABIC):
        return True
    return otherwise and not letters[0].islower()


@dataclass(frozen=True)
class Alphabet:
    symbols: tuple[str, ...]
    vowels: tuple[str, ...] | None = None  # None where the corpus does not say

    @property
    def is_vowel(self) -> Array:
        vowels = set(self.vowels or ())
        return np.array([symbol in vowels for symbol in self.symbols], bool)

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

    def extended(self, phones: Mapping[str, bool]) -> "Alphabet":
        """This alphabet with those of the phones that it lacks. Each comes with whether it is a vowel."""
        new = self.lacking(Alphabet(tuple({with_plain_g(phone): phone for phone in phones}.values())))
        if len(self.symbols) + len(new) > MAX_ALPHABET:
            raise InputError(f"there would be more than the limit of {MAX_ALPHABET:,} phones. Bring in fewer.")
        return self.joined(Alphabet(new, tuple(phone for phone in new if phones[phone])))

    def spell(self, phones: Phones | Array, separator: str = "") -> str:
        return separator.join(self.symbols[phone] for phone in phones)


class Speech(NamedTuple):
    """Utterances without word boundaries: all that a segmenter may see."""

    phones: Array  # (P,) int16; syllables, if those are the unit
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
    syllable_ends: Array | None = added_field(None)  # (P,) bool, where segmenters are to hear syllables
    held_out: "Utterances | None" = added_field(None)  # of a sample: text to be scored, and not learned from
    gold: "Utterances | None" = added_field(None)  # of a segmenter's output: the same speech with the corpus's words

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def volume(self) -> int:
        """How much there is to process, for estimates of cost: phones."""
        return len(self.words.values)

    @property
    def phone_offsets(self) -> Array:
        """Returns (U + 1,) offsets into the phones."""
        return self.words.offsets[self.offsets]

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
            None if self.syllable_ends is None else Ragged(self.syllable_ends, self.phone_offsets).take(utterances)[0],
        )

    def followed_by(self, more: "Utterances") -> "Utterances":
        """The two must share an alphabet. The whole has the suffix marks of the later one, and no others."""
        parts, marks, ends = (self, more), more.suffix_lengths, None
        if marks is not None:
            marks = np.append(np.zeros(self.offsets[-1], marks.dtype), marks)
        if any(part.syllable_ends is not None for part in parts):
            ends = joined([np.zeros(p.volume, bool) if p.syllable_ends is None else p.syllable_ends for p in parts])
        words, offsets = joined([Ragged(part.words, part.offsets) for part in parts])
        positions = np.append(self.positions, self.positions[-1] + 1 + more.positions)
        return replace(
            more, words=words, offsets=offsets, positions=positions, suffix_lengths=marks, syllable_ends=ends
        )

    def spelt(self) -> list[list[tuple[str, ...]]]:
        """Each utterance as a list of words, and each word as a tuple of phones."""
        phones = np.array(self.alphabet.symbols, object)[self.words.values].tolist()
        words = [tuple(phones[start:end]) for start, end in pairwise(self.words.offsets.tolist())]
        return [words[start:end] for start, end in pairwise(self.offsets.tolist())]

    def respelt(self, utterances: Sequence[Sequence[Sequence[str]]]) -> "Utterances":
        """These utterances with other words, in the form that `spelt` gives. Empty words and utterances are left out.

        While every utterance has as many words as before, or none, a word that keeps its suffix keeps its mark.
        """
        if len(utterances) != len(self) or any(isinstance(words, str) for words in utterances):
            raise ValueError(f"respelt needs a list of words for each of the {len(self):,} utterances; [] drops one")
        kept = [[word for word in words if len(word)] for words in utterances]
        tokens = list(chain.from_iterable(kept))
        written = dict.fromkeys(chain.from_iterable(tokens))
        if any(isinstance(word, str) for word in tokens) or not all(_is_phone(phone) for phone in written):
            raise ValueError(
                "respelt needs each word as a list or tuple of phones, and each phone as text without spaces"
            )
        alphabet = self.alphabet.extended({phone: is_vowel_letter(phone) for phone in written})
        codes = alphabet.codes()
        code_of = {phone: codes[with_plain_g(phone)] for phone in written}
        words = Ragged.from_rows([[code_of[phone] for phone in word] for word in tokens], PHONE_TYPE)
        counts = np.array([len(words) for words in kept], int)
        left = self.take(np.flatnonzero(counts))
        changed = Utterances(alphabet, words, offsets_of(counts[counts > 0]), left.positions, has_words=self.has_words)
        if left.suffix_lengths is None or not np.array_equal(left.offsets, changed.offsets):
            return changed
        lengths = np.where(left.suffix_lengths < words.lengths, left.suffix_lengths, 0)
        old, new = (slices(each.values, each.offsets[1:] - lengths, each.offsets[1:]) for each in (left.words, words))
        differences = np.diff(offsets_of(old.values != new.values)[old.offsets])
        return changed.with_suffixes(np.where(differences, 0, lengths))

    def with_suffixes(self, lengths: Array) -> "Utterances":
        """The same words with other suffix marks: the number of phones in each token's suffix."""
        tokens, marked = np.flatnonzero(lengths), set[Phones]()
        ends, sizes = self.words.offsets[tokens + 1], lengths[tokens]
        for length in np.flatnonzero(np.bincount(sizes)).tolist():
            rows = self.words.values[ends[sizes == length, None] + np.arange(-length, 0)]
            marked.update(zip(*rows.T.tolist(), strict=True))
        return replace(self, suffix_lengths=lengths.astype(np.int32), marked_suffixes=tuple(sorted(marked)))

    def speech(self) -> Speech:
        return Speech(self.words.values, self.phone_offsets, self.alphabet.is_vowel, self.alphabet.symbols)

    def recoded(self, alphabet: Alphabet) -> "Utterances":
        """The same speech in another alphabet, which must have all its phones."""
        code_of = alphabet.codes()
        codes = np.array([code_of[with_plain_g(symbol)] for symbol in self.alphabet.symbols], PHONE_TYPE)
        marked = tuple(tuple(codes[list(suffix)].tolist()) for suffix in self.marked_suffixes)
        words = Ragged(codes[self.words.values], self.words.offsets)
        return replace(self, alphabet=alphabet, words=words, marked_suffixes=marked)

    def cut(self, word_ends: Array) -> "Utterances":
        """The same speech with other words. word_ends (P,) is true at each word's last phone."""
        utterance_offsets = self.phone_offsets
        is_boundary = np.concatenate([[True], word_ends])
        is_boundary[utterance_offsets] = True
        return replace(
            self,
            words=Ragged(self.words.values, np.flatnonzero(is_boundary)),
            offsets=offsets_of(is_boundary)[utterance_offsets],
            suffix_lengths=None,
            has_words=True,
        )


def _is_phone(symbol: object) -> bool:
    return isinstance(symbol, str) and symbol.split() == [symbol]
