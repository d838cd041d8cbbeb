"""Where a written word marks its syllables. Its phones have been read already, without the marks."""

import unicodedata
from bisect import bisect_right
from itertools import accumulate

import regex

from storage.corpora.readers.transcripts import TIE_BAR, Word

SYLLABLE_TAG = ";esyll"
LANGUAGE_FLAG = r"\([a-z]{2,3}(?:-[a-z0-9]{1,12}){0,3}\)"

_DOT_INSIDE = regex.compile(r"[\p{L}\p{M}]\S*\s*\.\s*[ˈˌ]?\p{L}")


def with_syllables(word: Word, written: str, has_dots: bool = False) -> Word:
    """`has_dots` says that a dot is a syllable break, as in the IPA. There a stress mark stands in place of one."""
    has_tags = SYLLABLE_TAG in written
    if not has_tags and not (has_dots and regex.search("[.ˈˌ]", written)):
        return word
    pieces = regex.split(SYLLABLE_TAG if has_tags else "[.ˈˌ]", regex.sub(LANGUAGE_FLAG, "", written))
    phones = [_letters(phone) for phone in word.phones]
    letters, ends = "".join(phones), list(accumulate(map(len, phones)))
    # The letters of the phones are among those that are written, in order, so the two can be read side by side.
    breaks, count = set(), 0
    for piece in pieces:
        for letter in _letters(piece):
            count += letters.startswith(letter, count)
        breaks.add(bisect_right(ends, count))
    inner = tuple(sorted(breaks - {0, len(phones)}))
    return word._replace(syllable_breaks=inner, is_marked=has_tags or bool(_DOT_INSIDE.search(written)))


def _letters(text: str) -> str:
    return unicodedata.normalize("NFD", text.lower()).replace(TIE_BAR, "")
