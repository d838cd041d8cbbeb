"""Words in ordinary writing, in any script: where they end, and their letters."""

from collections.abc import Callable, Iterable, Sequence

import regex

from storage.corpora.readers.notations.marks import (
    IGNORED_DROPPED,
    INVISIBLE,
    INVISIBLES_DROPPED,
    PUNCTUATION_DROPPED,
    UNINTELLIGIBLE,
    UNTRANSCRIBED,
)
from storage.corpora.readers.notations.syllable_marks import SYLLABLE_TAG, with_syllables
from storage.corpora.readers.transcripts import Meaning, Notation
from storage.corpora.reading import Reading
from storage.text import composed

COMPOUND_MARKS = "+_"
# CHAT's markers of a letter, its plural, several letters, and a word in phones. The reader of CHAT passes them on.
FORM_MARKERS = ("l", "ls", "k", "u")

_ZERO_WIDTH_SPACE = "\u200b"
# Typographic apostrophes and hyphens, Arabic's stretching stroke, and a capital that str.lower makes two characters of.
_PLAIN_FORMS = str.maketrans({"’": "'", "‐": "-", "‑": "-", "\u0640": None, "İ": "i"})
# Unicode's word characters (UAX #29), with Thai, Chinese and the other scripts that it leaves to a dictionary.
_LETTER = r"[\p{L}\p{N}\p{Word_Break=Extend}\p{Word_Break=ALetter}']"
_INSIDE_WORD = r"-+_·״"
_CODE_OR_SIGN = regex.compile(r"[\[<{&%=*#@\p{Sc}]")
_NUMBER = regex.compile(r"[\p{Nd}'-]+")
_HAS_LETTER = regex.compile(r"[\p{L}\p{N}]").search


class Spelling:
    """Finds the words of one text, in lower case and without punctuation."""

    def __init__(self, chunks: Iterable[str], reading: Reading, ignored: Sequence[str]) -> None:
        text = composed("".join(chunks))
        self._has_dotless_i = "ı" in text or "İ" in text
        self._ignored = ignored
        declared = "".join(regex.escape(each) for each in set("".join(reading.declared_phones)))
        letter = f"[{_LETTER}{declared}]"
        inside = f"[{regex.escape(_INSIDE_WORD)}]"
        if reading.suffix_mark:
            inside = f"(?:{regex.escape(reading.suffix_mark)}|{inside})"
        marker = f"@(?:{'|'.join(FORM_MARKERS)})\\b"
        self._word = regex.compile(f"{letter}++(?:{inside}{letter}++)*+(?:{marker})?", regex.VERSION1)

    def lowered(self, text: str) -> str:
        """The form in which words are compared. In a text with İ or ı, the capital of ı is I, as in Turkish."""
        text = composed(INVISIBLE.sub("", text))
        if self._has_dotless_i:
            text = text.replace("I", "ı")
        return composed(text.translate(_PLAIN_FORMS).lower())

    def reader(self, read_word: Callable[[str], Meaning]) -> Callable[[str], Meaning]:
        """Reads a chunk, given how to read each word in it."""

        def read(chunk: str) -> Meaning:
            # A chunk has spaces in it only where something else parts the words.
            text = "+".join(chunk.replace(SYLLABLE_TAG, "").split())
            changes = [INVISIBLES_DROPPED] * len(INVISIBLE.findall(text))
            text = self.lowered(text.replace(_ZERO_WIDTH_SPACE, " "))
            for mark in self._ignored:
                changes += [IGNORED_DROPPED] * text.count(mark)
                text = text.replace(mark, "")
            words = list(filter(_HAS_LETTER, self._word.findall(text)))
            if _CODE_OR_SIGN.search(self._word.sub("", text)):
                return Meaning(skip_reason="a code or sign that is no spelling, and is not in ignore")
            if not UNTRANSCRIBED.isdisjoint(words):
                return Meaning(skip_reason=UNINTELLIGIBLE)
            changes += [PUNCTUATION_DROPPED] * (len(text.replace(" ", "")) - sum(map(len, words)))
            meanings = list(map(read_word, words))
            return Meaning(
                [word for meaning in meanings for word in meaning.words],
                changes + [change for meaning in meanings for change in meaning.changes],
                next((meaning.skip_reason for meaning in meanings if meaning.skip_reason), ""),
                [word for meaning in meanings for word in meaning.unknown_words],
            )

        return read


def letters_reader(chunks: Iterable[str], reading: Reading) -> Callable[[str], Meaning]:
    """Reads any of these chunks with a letter for a phone."""
    declared = "".join(reading.declared_phones) + (reading.suffix_mark or "")
    silent = str.maketrans(dict.fromkeys(set(f"'{_INSIDE_WORD}") - set(declared)))
    read_letters = Notation(reading.phones, reading.vowels, reading.suffix_mark, modifiers="").word_reader()

    def read_word(word: str) -> Meaning:
        if _NUMBER.fullmatch(word) and word[0] not in declared:
            return Meaning(skip_reason="a number in digits")
        unmarked = word if "@" in declared else word.partition("@")[0]
        letters = unmarked.translate(silent)
        return Meaning([read_letters(letters)], ["Marks inside words dropped"] * (len(unmarked) - len(letters)))

    ignored = [mark.lower() for mark in reading.ignore if mark not in reading.declared_phones]
    read_chunk = Spelling(chunks, reading, ignored).reader(read_word)

    def read(chunk: str) -> Meaning:
        meaning = read_chunk(chunk)
        if SYLLABLE_TAG not in chunk or len(meaning.words) != 1:
            return meaning
        return meaning._replace(words=[with_syllables(meaning.words[0], chunk)])

    return read
