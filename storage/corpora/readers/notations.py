"""From a user's lines of text to utterances, whichever way their phones and words are written."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from learners.errors import InputError
from storage.corpora.corpus import Account
from storage.corpora.readers.pronouncing import ARPABET_VOWELS, Dictionary, arpabet_phone, written_words
from storage.corpora.readers.transcripts import Notation, Transcript, Word, transcribe
from storage.corpora.reading import Reading

WORD_TAG, SYLLABLE_TAG = ";eword", ";esyll"
KLATTESE_VOWELS = "iIeE@acoUu^xRWYO"
STRESS_MARKS = ("ˈ", "ˌ")
GLIMPSE_LINES = 1_000
EVIDENCE_TOKENS = 50  # fewer say little about how a file is written


def read_lines(
    lines: Sequence[str], notation: str | None, reading: Reading, path: Path, folder: Path, account: Account
) -> Transcript:
    glimpse = " ".join(islice(filter(None, lines), GLIMPSE_LINES))
    notation = notation or ("spelling" if reading.dictionary else "arpabet" if _is_arpabet(glimpse) else "ipa")
    separator = reading.word_separator or _evident_separator(glimpse, notation, reading)
    is_prepared = reading.format == "prepared" or (
        notation == "arpabet" and not separator and not reading.format and all(map(arpabet_phone, glimpse.split()))
    )
    vowels = reading.vowels or {"arpabet": tuple(ARPABET_VOWELS), "klattese": tuple(KLATTESE_VOWELS)}.get(notation)
    ignored = (*reading.ignore, SYLLABLE_TAG, *STRESS_MARKS)
    is_spaced = is_prepared or separator == WORD_TAG or (separator and _has_spaced_words(glimpse, separator))
    read_word = Notation(reading.phones, vowels, reading.suffix_mark, ignored, bool(is_spaced)).word_reader()

    words: Iterable[Sequence[str]]
    if notation == "spelling":
        spaced = Notation(reading.phones, vowels, reading.suffix_mark, ignored, True).word_reader()
        dictionary = Dictionary(reading.dictionary or ["cmu"], folder, lambda t: (spaced if " " in t else read_word)(t))
        words, read_word = dictionary.known_words(lines, account), dictionary.read
        vowels = vowels or dictionary.vowels
    elif notation == "letters":
        words = ([word.replace("'", "").replace("-", "") for word in written_words(line)] for line in lines)
    elif is_prepared:
        words = ([line] * bool(line.strip()) for line in lines)
    else:
        words = (
            (list(filter(str.strip, line.split(separator))) for line in lines) if separator else map(str.split, lines)
        )
    if notation == "arpabet":
        read_word = _arpabet_reader(reading, ignored)
    transcript = transcribe(words, read_word, vowels, str(path), account.place)

    data = transcript.utterances
    token_count = len(data.words.lengths)
    if data.volume == token_count >= EVIDENCE_TOKENS and token_count > len(data) and not (reading.format or separator):
        raise InputError(
            f'{path} has a space after every phone. Give format = "prepared" if it has no word boundaries, '
            'or word_separator for the mark between words, or format = "text" if each phone is a word.'
        )
    has_words = reading.segmented
    if has_words is None:
        has_words = not is_prepared and (token_count > len(data) or notation in ("spelling", "letters"))
    if not has_words:
        account.notes.append("It has no word boundaries, so it can be segmented but not scored.")
    return transcript._replace(utterances=replace(data, has_words=has_words))


def _is_arpabet(glimpse: str) -> bool:
    """In capitals or with stress digits, and with phones of two letters, which no one-letter alphabet has."""
    parts = [part for part in re.split(r"[\s|#._-]+", re.sub(f"{WORD_TAG}|{SYLLABLE_TAG}", " ", glimpse)) if part]
    has_vowels = any(arpabet_phone(part) in ARPABET_VOWELS for part in parts)
    is_marked = len(parts) >= EVIDENCE_TOKENS or glimpse.isupper() or any(part[-1].isdigit() for part in parts)
    return has_vowels and is_marked and all(map(arpabet_phone, parts))


def _evident_separator(glimpse: str, notation: str, reading: Reading) -> str | None:
    if reading.format == "tagged" or (WORD_TAG in glimpse and not reading.format):
        return WORD_TAG
    marks = [mark for mark in "|#" if mark in glimpse and mark != reading.suffix_mark]
    return marks[0] if marks and notation == "arpabet" else None


def _has_spaced_words(glimpse: str, separator: str) -> bool:
    """Whether there are more spaces than line ends and separators explain, so that they part the phones."""
    pieces = [word.split() for word in glimpse.split(separator)]
    return sum(len(piece) > 1 for piece in pieces) * 2 > len(pieces)


def _arpabet_reader(reading: Reading, ignored: Sequence[str]) -> Callable[[str], Word]:
    def phones_of(part: str) -> list[str]:
        phones = []
        for text in filter(None, re.split(r"[\s._-]+", part)):
            if not (phone := arpabet_phone(text)):
                raise InputError(f'"{text}" is no ARPAbet phone. Put spaces between phones and | between words.')
            phones.append(phone)
        return phones

    return Notation(suffix_mark=reading.suffix_mark, ignored=tuple(ignored)).word_reader(phones_of)
