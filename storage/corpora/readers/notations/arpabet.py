"""ARPAbet, as the CMU dictionary and TIMIT write it."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate, zip_longest

from learners.errors import InputError
from storage.corpora.readers.notations.marks import PUNCTUATION_DROPPED, STRESS_DROPPED, UNINTELLIGIBLE, without_ignored
from storage.corpora.readers.notations.syllable_marks import SYLLABLE_TAG
from storage.corpora.readers.transcripts import Meaning, Notation, Word
from storage.corpora.reading import Reading
from storage.text import quoted


def _to_ipa(pairs: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in pairs.split())


# The IPA is that of the built-in English corpora.
ARPABET_VOWELS = _to_ipa(
    "AA:ɑ AE:æ AH:ʌ AO:ɔ AW:aʊ AX:ə AXR:ɚ AY:aɪ EH:ɛ ER:ɚ EY:e IH:ɪ IX:ɨ IY:i OW:o OY:ɔɪ UH:ʊ UW:u "
    "EL:l̩ EM:m̩ EN:n̩ ENG:ŋ̍ UX:ʉ AX-H:ə̥"
)
ARPABET = ARPABET_VOWELS | _to_ipa("CH:tʃ DH:ð DX:ɾ HH:h JH:dʒ NG:ŋ SH:ʃ TH:θ Y:j ZH:ʒ HV:ɦ NX:ɾ̃ Q:ʔ WH:ʍ")
ARPABET |= {letter: letter.lower() for letter in "BDFGKLMNPRSTVWZ"}

SILENCES = frozenset(["H#", "PAU", "EPI", "SIL", "SP"])
SPOKEN_NOISE = "SPN"
# TIMIT writes a stop as a closure and then a release. The first release is the stop that a lone closure stands for.
_RELEASES = {"BCL": ["B"], "DCL": ["D", "JH"], "GCL": ["G"], "PCL": ["P"], "TCL": ["T", "CH"], "KCL": ["K"]}
_PUNCTUATION = re.compile(r'[,;:!?"]|\.(?=\s*$)')
_SYMBOL = re.compile(r"(?i:ax-h\b|h#)|[^\s._-]+")
_SYLLABLE_BREAK = re.compile(rf"{SYLLABLE_TAG}|\s\.\s+(?=\w)")
_SYMBOL_OR_WORD = re.compile(r'(?i:ax-h\b|h#)|[^\s|#/+._,;:!?"-]+')

EVIDENCE_SYMBOLS = 50  # fewer say little about how a file is written


@lru_cache(maxsize=1_000)
def arpabet_phone(text: str) -> str | None:
    """The phone in capitals and without its stress, or None if it is no ARPAbet. An unstressed AH is a schwa."""
    written = text.upper()
    phone = "AX" if written == "AH0" else written.rstrip("012")
    return phone if phone in ARPABET else None


def is_arpabet(text: str) -> bool:
    """Whether nearly all of a text is ARPAbet, so that a typing error is reported and does not hide the notation."""
    symbols = _SYMBOL_OR_WORD.findall(text)
    phones = [phone for phone in map(arpabet_phone, symbols) if phone]
    vowel_count = sum(phone in ARPABET_VOWELS for phone in phones)
    stray_count = len(symbols) - len(phones) - sum(map(_is_no_phone, symbols))
    # Its vowels have two letters, which no one-letter alphabet has.
    if not vowel_count or (stray_count and (5 * stray_count > len(symbols) or 5 * vowel_count < len(phones))):
        return False
    has_stress = any(symbol[-1] in "012" for symbol in symbols)
    has_consonants = len(set(phones) - ARPABET_VOWELS.keys()) > 1
    return has_stress or has_consonants or text.isupper() or len(symbols) >= EVIDENCE_SYMBOLS


def is_one_symbol(text: str) -> bool:
    return len(_SYMBOL.findall(text)) <= 1


def _is_no_phone(symbol: str) -> bool:
    written = symbol.upper()
    return written in SILENCES or written in _RELEASES or written == SPOKEN_NOISE


def arpabet_reader(reading: Reading) -> Callable[[str], Meaning]:
    read_word = Notation(suffix_mark=reading.suffix_mark).word_reader(lambda part: _phones(arpabet_symbols(part)))

    def read(chunk: str) -> Meaning:
        text, changes = without_ignored(chunk, reading)
        if not (reading.suffix_mark and _PUNCTUATION.search(reading.suffix_mark)):
            text, mark_count = _PUNCTUATION.subn(" ", text)
            changes += [PUNCTUATION_DROPPED] * mark_count
        symbols = arpabet_symbols(text)
        if SPOKEN_NOISE in symbols:
            return Meaning(skip_reason=UNINTELLIGIBLE)
        changes += ["Silences dropped" for symbol in symbols if symbol in SILENCES]
        changes += ["Closures read as stops" for symbol in symbols if symbol in _RELEASES]
        changes += [STRESS_DROPPED for symbol in symbols if symbol[-1] in "012"]
        return Meaning([] if SILENCES.issuperset(symbols) else [_with_syllables(read_word(text), chunk)], changes)

    return read


def _with_syllables(word: Word, written: str) -> Word:
    if len(pieces := _SYLLABLE_BREAK.split(written.strip())) == 1:
        return word
    symbols = ([each.upper() for each in _SYMBOL_OR_WORD.findall(piece)] for piece in pieces)
    counts = [len(_phones([each for each in piece if arpabet_phone(each) or each in _RELEASES])) for piece in symbols]
    breaks = sorted(count for count in set(accumulate(counts)) if 0 < count < len(word.phones))
    return word._replace(syllable_breaks=tuple(breaks), is_marked=True)


def arpabet_symbols(text: str) -> list[str]:
    """The symbols of a word in capitals, whether spaces, hyphens, dots or underscores part them."""
    return _SYMBOL.findall(text.upper())


def _phones(symbols: Sequence[str]) -> list[str]:
    phones = []
    for symbol, following in zip_longest(symbols, symbols[1:]):
        if symbol in _RELEASES:
            if following not in _RELEASES[symbol]:
                phones.append(_RELEASES[symbol][0])
        elif phone := arpabet_phone(symbol):
            phones.append(phone)
        elif symbol not in SILENCES:
            raise InputError(
                f"{quoted(symbol)} is no ARPAbet phone. Put spaces between phones and | between words, "
                "or give another notation."
            )
    return phones
