"""From lines of written words to arrays of phones. Each distinct word is read once."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count, groupby
from typing import NamedTuple

import numpy as np
import regex

from learners.data.ragged import Array, Ragged, offsets_of
from learners.data.utterances import (
    IPA_VOWELS,
    MAX_ALPHABET,
    PHONE_TYPE,
    Alphabet,
    Utterances,
    is_vowel_letter,
    with_plain_g,
)
from learners.errors import InputError
from storage.corpora.corpus import Account, first_few
from storage.corpora.reading import Reading, Scope
from storage.text import composed, quoted

NO_WORDS = "having no words"
MAX_PHONE_TOKENS = 500_000_000
_BLOCK_TOKENS = 50_000
TIE_BAR = "\u0361"
_TIE_BARS = f"\u035c{TIE_BAR}"
_ACCENTS = r"\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff"
_CONSONANT_POINTS = r"\u05bc\u05c1\u05c2\u0651"  # of Hebrew and Arabic
# Other marks that Unicode calls alphabetic, such as the vowel signs of Devanagari or Thai, are phones of their own.
_DIACRITICS = rf"[[{_ACCENTS}{_CONSONANT_POINTS}ːˑ[\p{{M}}--\p{{Alphabetic}}]]--[{_TIE_BARS}]]"
# Superscript letters and digits, the ejective's apostrophe, the rhotic hook, and tone letters.
MODIFIERS = r"[ʰ-ʸʼˀˁ˔˕˞ˠ-˩ˬ˭ⁿⁱ¹²³⁰⁴-⁹\u1d2c-\u1d61\u1d78\u1d9b-\u1dbf\ua700-\ua71f]"
# Between a vowel and a consonant, these belong to the consonant: prenasalisation and preaspiration.
_BEFORE_CONSONANT = rf"[ⁿᵐᵑᶬᶮᶯᶰʰ](?=[\p{{Ll}}\p{{Lo}}--[{IPA_VOWELS}]])"


class Word(NamedTuple):
    phones: Sequence[str]
    suffix_length: int = 0
    syllable_breaks: tuple[int, ...] = ()  # how many phones stand before each
    is_marked: bool = False  # whether it shows that those are all its breaks


class Meaning(NamedTuple):
    """What one chunk of a line stands for. A chunk is what lies between two word separators."""

    words: Sequence[Word] = ()  # usually one; none for a punctuation mark
    changes: Sequence[str] = ()  # for `Account.changes`
    skip_reason: str = ""  # why an utterance with this chunk cannot be used
    unknown_words: Sequence[str] = ()


class Chunks(NamedTuple):
    distinct: list[str]
    lines: Ragged  # the chunks of each line, as positions among the distinct ones

    @classmethod
    def of(cls, lines: Iterable[Sequence[str]]) -> "Chunks":
        position_of: dict[str, int] = defaultdict(count().__next__)
        positions: list[int] = []
        lengths = []
        for line in lines:
            positions += map(position_of.__getitem__, line)
            lengths.append(len(line))
        return cls(list(position_of), Ragged(np.array(positions, np.int32), offsets_of(lengths)))

    def text(self, line: int) -> str:
        """The chunks of a line, which is counted from 0."""
        return " ".join(self.distinct[position].strip() for position in self.lines.row(line).tolist()).strip()

    def first_line(self, position: int) -> int:
        """The line, from 1, where a distinct chunk first occurs."""
        return int(np.searchsorted(self.lines.offsets, np.argmax(self.lines.values == position), side="right"))


class Transcript(NamedTuple):
    utterances: Utterances
    lines: Array  # (U,) the line of each utterance, from 1
    line_count: int


@dataclass(frozen=True)
class Notation:
    """How the characters of a word make its phones."""

    phones: tuple[str, ...] = ()  # those of several characters
    vowels: tuple[str, ...] | None = None
    suffix_mark: str | None = None
    modifiers: str = MODIFIERS  # a set in a regular expression: what joins a phone, besides diacritics

    def word_reader(self, split: Callable[[str], list[str]] | None = None) -> Callable[[str], Word]:
        """`split` finds the phones of a stem or suffix, where the characters alone do not show them."""
        phones_of = split or self._phone_pattern().findall

        def read(text: str) -> Word:
            plain = composed(text)
            parts = [phones_of(part) for part in (plain.split(self.suffix_mark) if self.suffix_mark else [plain])]
            if not all(parts):
                where = f' on both sides of each "{self.suffix_mark}"' if len(parts) > 1 else ""
                raise InputError(f"{quoted(text)} needs phones{where}. Correct or remove it.")
            return Word([phone for part in parts for phone in part], len(parts[-1]) if len(parts) > 1 else 0)

        return read

    def _phone_pattern(self) -> regex.Pattern:
        declared = sorted({*self.phones, *(self.vowels or ())}, key=len, reverse=True)
        long_phones = [f"{regex.escape(phone)}(?![{_TIE_BARS}])" for phone in declared if len(phone) > 1]
        base = "|".join([*long_phones, r"\S"])
        leading, trailing = "", f"{_DIACRITICS}*+"
        if self.modifiers:
            alone = "".join(regex.escape(phone) for phone in declared if len(phone) == 1)
            modifier = f"[{self.modifiers}--[{alone}]]" if alone else self.modifiers
            leading = f"{modifier}*"
            is_for_next = f"(?<=[{IPA_VOWELS}]{_DIACRITICS}{{0,3}}){_BEFORE_CONSONANT}"
            trailing = f"(?:{_DIACRITICS}|(?!{is_for_next}){modifier})*+"
        return regex.compile(rf"{leading}(?:{base}){trailing}(?:[{_TIE_BARS}]\S{trailing})*+", regex.VERSION1)


def transcribe(
    lines: Iterable[Sequence[str]], read_word: Callable[[str], Word], vowels: Iterable[str] | None, source: str
) -> Transcript:
    """Builds a transcript from lines in which each chunk is one word."""
    transcript = assemble(Chunks.of(lines), lambda text: Meaning([read_word(text)]), source, Account())
    return transcript._replace(utterances=with_vowels(transcript.utterances, vowels))


def assemble(chunks: Chunks, read_chunk: Callable[[str], Meaning], source: str, account: Account) -> Transcript:
    """Builds a transcript, as yet without vowels, and enters in the account all that it leaves out."""
    meanings = []
    for position, text in enumerate(chunks.distinct):
        try:
            meanings.append(read_chunk(text))
        except InputError as error:
            raise InputError(f"{source}, {account.place(chunks.first_line(position))}: {error}") from error

    word_counts = np.array([len(meaning.words) for meaning in meanings], np.int32)
    line_lengths = _sum_by_line(chunks, word_counts)
    is_skipped = _skip_lines(chunks, meanings, line_lengths, account)
    kept = chunks.lines.values[np.repeat(~is_skipped, chunks.lines.lengths)]
    for meaning, frequency in zip(meanings, np.bincount(kept, minlength=len(meanings)).tolist(), strict=True):
        for change in meaning.changes:
            account.changes[change] += frequency
    spoken = np.flatnonzero((line_lengths > 0) & ~is_skipped)
    if not len(spoken):
        raise InputError(f"{source} has no utterance that can be read. {_why_none(account)}")

    words = [word for meaning in meanings for word in meaning.words]
    tokens = Ragged(np.arange(len(words), dtype=np.int32), offsets_of(word_counts)).take(kept).values
    utterances = _utterances(words, tokens, line_lengths[spoken], source)
    return Transcript(utterances, spoken + 1, len(line_lengths))


def _sum_by_line(chunks: Chunks, values: Array) -> Array:
    """Each line's sum of a value that each distinct chunk has."""
    return np.diff(offsets_of(values[chunks.lines.values])[chunks.lines.offsets])


def _skip_lines(chunks: Chunks, meanings: list[Meaning], line_lengths: Array, account: Account) -> Array:
    """Whether each line is skipped. It goes whole, since closing a gap in it would invent a sequence."""
    is_skipped = _sum_by_line(chunks, np.array([bool(meaning.skip_reason) for meaning in meanings], bool)) > 0
    for line in np.flatnonzero(is_skipped).tolist():
        faulty = [meanings[each] for each in chunks.lines.row(line).tolist() if meanings[each].skip_reason]
        account.skipped[line + 1] = faulty[0].skip_reason, chunks.text(line)
        for meaning in faulty:
            account.unknown_words.update(meaning.unknown_words)
    is_written = _sum_by_line(chunks, np.array([bool(text.strip()) for text in chunks.distinct], bool)) > 0
    for line in np.flatnonzero(is_written & (line_lengths == 0) & ~is_skipped).tolist():
        account.skipped[line + 1] = NO_WORDS, chunks.text(line)
    return is_skipped


def _why_none(account: Account) -> str:
    if not account.skipped:
        return "Write one a line, with spaces between the words."
    reasons = " ".join(account.summary())
    if not account.unknown_words:
        return f"{reasons} Check format and notation."
    unknown = first_few([quoted(word) for word, _ in account.unknown_words.most_common()])
    return f"{reasons} Unknown words: {unknown}. Check dictionary and notation."


def _utterances(words: list[Word], tokens: Array, lengths: Array, source: str) -> Utterances:
    """`tokens` are positions among the words, and `lengths` says how many make each utterance."""
    is_used = np.bincount(tokens, minlength=len(words)) > 0
    words = [word if used else Word(()) for word, used in zip(words, is_used.tolist(), strict=True)]
    written = {phone for word in words for phone in word.phones}
    has_plain_g = any("g" in phone for phone in written)
    symbol_of = {phone: with_plain_g(phone) if has_plain_g else phone for phone in written}
    symbols = tuple(sorted(set(symbol_of.values())))
    if len(symbols) > MAX_ALPHABET:
        raise InputError(
            f"{source} has {len(symbols):,} distinct phones and the limit is {MAX_ALPHABET:,}. "
            "Give a phonemic transcript."
        )
    position_of = {symbol: code for code, symbol in enumerate(symbols)}
    code_of = {phone: position_of[symbol] for phone, symbol in symbol_of.items()}
    coded = [tuple(map(code_of.__getitem__, word.phones)) for word in words]
    types = Ragged.from_rows(coded, PHONE_TYPE)
    if types.lengths[tokens].sum() > MAX_PHONE_TOKENS:
        raise InputError(f"{source} comes to more than the limit of {MAX_PHONE_TOKENS:,} phones. Use a part of it.")
    suffix_lengths = np.array([word.suffix_length for word in words], np.int32)
    marked = {phones[-length:] for phones, length in zip(coded, suffix_lengths.tolist(), strict=True) if length}
    return Utterances(
        Alphabet(symbols),
        _taken_in_blocks(types, tokens),
        offsets_of(lengths),
        np.arange(len(lengths)),
        suffix_lengths[tokens] if marked else None,
        tuple(sorted(marked)),
        syllable_ends=_syllable_ends(words, tokens, types.offsets),
    )


def _syllable_ends(words: list[Word], tokens: Array, offsets: Array) -> Array | None:
    """The last phone of each marked syllable. A word whose syllables are not known has no mark, even at its end.

    A word without a mark is one syllable if most longer words have marks. Otherwise the marks are exceptions.
    """
    is_marked = np.array([word.is_marked for word in words])
    if not is_marked.any():
        return None
    counts = np.bincount(tokens, minlength=len(words))
    unmarked = sum(count for word, count in zip(words, counts, strict=True) if not word.is_marked and _is_long(word))
    is_complete = counts[is_marked].sum() >= unmarked
    ends = np.zeros(offsets[-1], bool)
    for word, start in zip(words, offsets.tolist(), strict=False):
        if word.phones and (word.is_marked or is_complete):
            ends[[start + count - 1 for count in (*word.syllable_breaks, len(word.phones))]] = True
    return _taken_in_blocks(Ragged(ends, offsets), tokens).values


def _is_long(word: Word) -> bool:
    """Whether it has a consonant between vowels, and so more than one syllable."""
    return sum(is_vowel for is_vowel, _ in groupby(map(is_vowel_letter, word.phones))) > 1


def _taken_in_blocks(words: Ragged, tokens: Array) -> Ragged:
    """The phones of each token. Taken all at once, their indices would need a dozen times their memory."""
    blocks = [
        words.take(tokens[start : start + _BLOCK_TOKENS]).values for start in range(0, len(tokens), _BLOCK_TOKENS)
    ]
    return Ragged(np.concatenate(blocks), offsets_of(words.lengths[tokens]))


def with_vowels(utterances: Utterances, vowels: Iterable[str] | None) -> Utterances:
    """The same speech, with those of the vowels that occur in it."""
    symbols = utterances.alphabet.symbols
    present = None if vowels is None else tuple(sorted(set(vowels) & set(symbols)))
    return replace(utterances, alphabet=Alphabet(symbols, present))


def with_declared_vowels(utterances: Utterances, reading: Reading, account: Account) -> Utterances:
    """The same speech with the user's vowels, if any of them occurs in it. A vowel stays one under any tone."""
    declared, symbols = reading.vowels or (), utterances.alphabet.symbols
    unmodified = {symbol: regex.sub(rf"(?<=.)(?:{MODIFIERS}|[0-9:])", "", symbol) for symbol in symbols}
    vowels = [symbol for symbol in symbols if symbol in declared or unmodified[symbol] in declared]
    if not vowels:
        return utterances
    account.scopes.add(Scope.VOWELS)
    if absent := [vowel for vowel in declared if vowel not in symbols and vowel not in unmodified.values()]:
        account.notes.append(f"Given as vowels, but not in the corpus: {first_few(absent, ' ')}")
    similar = [each for each in symbols if each not in vowels and unicodedata.normalize("NFD", each)[0] in declared]
    if similar:
        account.notes.append(f"Consonants, since vowels does not list them: {first_few(similar, ' ')}")
    return with_vowels(utterances, vowels)
