"""What parts the words of a line, and what parts the phones of a word."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import NamedTuple

import regex

from learners.data.utterances import IPA_VOWELS
from learners.errors import InputError
from storage.corpora.corpus import Account
from storage.corpora.readers.notations.arpabet import is_one_symbol
from storage.corpora.readers.notations.marks import has_ipa_letters, is_ascii
from storage.corpora.readers.notations.syllable_marks import SYLLABLE_TAG
from storage.corpora.readers.transcripts import TIE_BAR
from storage.corpora.reading import Reading, Scope
from storage.text import composed

WORD_TAG = ";eword"
WORD_TAGS = (WORD_TAG, "WORD_BOUNDARY")
WRITTEN_NOTATIONS = ("spelling", "letters")
GLIMPSE_LINES = GLIMPSE_WIDTH = 1_000
# Fewer tokens say little about how a file is written.
EVIDENCE_TOKENS, EVIDENCE_TOKENS_IN_IPA = 50, 10

_WORD_MARKS = ("|", "#", "/", "_")
_PHONE_MARKS = ("_", "-", "\u200c")
_WIDE_GAP = regex.compile(r"\t|  ")
_NO_PHONE = regex.compile(rf"{SYLLABLE_TAG}|\([a-z-]{{2,12}}\)|[ˈˌ]")
_NO_LETTER = regex.compile(rf"{TIE_BAR}.|[\p{{M}}\p{{Lm}}\p{{Sk}}\p{{No}}:.,]")
_SYLLABLE = regex.compile(rf"[^{IPA_VOWELS}][{IPA_VOWELS}]|[^\p{{Latin}}\p{{Greek}}\p{{ASCII}}]")


class Layout(NamedTuple):
    word_separator: str | None = None  # None for white space
    phone_separator: str | None = None  # None if the phones stand side by side
    is_prepared: bool = False  # whether there are no word boundaries, so that each line is one chunk
    is_enclosed: bool = False  # whether the utterances stand in square brackets

    def chunks(self, lines: Iterable[str]) -> Iterable[Sequence[str]]:
        if self.is_prepared:
            return ([line] for line in lines)
        if self.word_separator == _WIDE_GAP.pattern:
            return map(_WIDE_GAP.split, lines)
        return map(str.split, lines, repeat(self.word_separator))


def glimpse_of(lines: Sequence[str]) -> list[str]:
    """The starts of some lines from all parts of a text."""
    filled = list(filter(str.strip, lines))
    return [composed(line.strip()[:GLIMPSE_WIDTH]).strip() for line in filled[:: len(filled) // GLIMPSE_LINES + 1]]


def _has_enclosed_lines(glimpse: list[str]) -> bool:
    """Whether most lines stand in square brackets, as phonetic transcriptions do."""
    return 2 * sum(line.startswith("[") and "]" in line[-3:] for line in glimpse) > len(glimpse)


def _letters(token: str) -> str:
    """The token without its marks, and with one letter for two that are tied."""
    return _NO_LETTER.sub("", _NO_PHONE.sub("", token))


def is_one_phone(token: str) -> bool:
    """Whether a token could be one phone, as tʃ and aɪ could and ka could not."""
    letters = _letters(token)
    return len(letters) <= 1 or (len(letters) <= 3 and not _SYLLABLE.search(letters))


def are_phones(tokens: Sequence[str]) -> bool:
    """Whether the tokens are phones rather than words: most have one letter, and nearly all could be one phone."""
    single_count = sum(len(_letters(token)) <= 1 for token in tokens)
    return bool(tokens) and single_count >= 0.6 * len(tokens) and sum(map(is_one_phone, tokens)) >= 0.95 * len(tokens)


def find_layout(lines: Sequence[str], glimpse: list[str], notation: str, reading: Reading, account: Account) -> Layout:
    """A declared layout wins. Otherwise the text must show it, or it is refused."""
    layout = _separators(lines, glimpse, notation, reading, account)
    return layout._replace(is_enclosed=_has_enclosed_lines(glimpse))


def _separators(lines: Sequence[str], glimpse: list[str], notation: str, reading: Reading, account: Account) -> Layout:
    text = "\n".join(lines)
    tag = next((tag for tag in WORD_TAGS if tag in text), None)
    if reading.format == "prepared":
        if tag:
            raise InputError(f'format is "prepared", but {tag} marks its words. Leave format out.')
        return Layout(None, " ", is_prepared=True)

    separator = _word_separator(text, glimpse, tag, notation, reading, account)
    if notation in WRITTEN_NOTATIONS:
        return Layout(separator)
    words = [word for line in Layout(separator).chunks(glimpse) for word in line if word.strip()]
    if notation == "arpabet":
        is_prepared = not separator and reading.format != "text" and all(map(is_one_symbol, words))
        return Layout(separator, " ", is_prepared)
    if mark := _phone_mark(words, reading):
        account.notes.append(f'Phones are parted by "{mark}".')
        return Layout(separator, mark)
    if separator:
        return Layout(separator, " " if _has_spaced_phones(words, separator == tag) else None)
    if reading.format == "text" or reading.segmented or not _lacks_words(words, glimpse, reading):
        return Layout()
    if reading.segmented is False:
        return Layout(None, " ", is_prepared=True)
    raise InputError(
        'it has a space after every phone. Give format = "prepared" or segmented = false if it has no word '
        "boundaries, word_separator for the mark between words, or segmented = true if each phone is a word."
    )


def _word_separator(
    text: str, glimpse: list[str], tag: str | None, notation: str, reading: Reading, account: Account
) -> str | None:
    if reading.word_separator and reading.word_separator in text:
        account.scopes.add(Scope.SEPARATED_WORDS)
        return reading.word_separator
    if reading.format == "tagged" and not tag:
        raise InputError(f'format is "tagged", but no word is followed by {WORD_TAG}. Leave format out.')
    if tag and reading.format != "text":
        return tag
    if notation == "arpabet":
        return _arpabet_separator(glimpse, reading)
    if notation in WRITTEN_NOTATIONS or reading.format == "text":
        return None
    if separator := _evident_separator(glimpse, notation, reading):
        shown = "tabs or two spaces" if separator == _WIDE_GAP.pattern else f'"{separator}"'
        account.notes.append(f"Words are parted by {shown}, and phones by spaces.")
    return separator


def _undeclared(marks: Iterable[str], reading: Reading) -> list[str]:
    declared = {*reading.declared_phones, *reading.ignore, reading.suffix_mark}
    return [mark for mark in marks if mark not in declared]


def _arpabet_separator(glimpse: list[str], reading: Reading) -> str | None:
    text = "\n".join(glimpse).lower().replace("h# ", " ").replace(" h#", " ")
    if marks := [mark for mark in _undeclared("|#/", reading) if mark in text]:
        return marks[0]
    return _WIDE_GAP.pattern if _has_wide_gaps(glimpse) else None


def _evident_separator(glimpse: list[str], notation: str, reading: Reading) -> str | None:
    """What parts the words, where white space only parts phones."""
    text = "\n".join(glimpse)
    is_spaced = are_phones(text.split())
    marks = [] if notation == "klattese" else _undeclared(_WORD_MARKS, reading)
    for mark in marks:
        line_count = sum(mark in line.split() for line in glimpse)
        is_common = 2 * line_count >= len(glimpse)
        # In ASCII it may be a phone, but no phone stands alone in so many utterances.
        if line_count and is_spaced and (is_common or not is_ascii(text)):
            return mark
        if line_count and is_common and (is_ascii(text) or _are_short(text.split())):
            raise InputError(f'"{mark}" may part its words. Give it as word_separator, or list it in phones or ignore.')
    for mark in (each for each in marks if each in "|#"):
        is_attached = 2 * sum(mark in line and " " in line for line in glimpse) > len(glimpse)
        if is_attached and not is_ascii(text) and are_phones(text.replace(mark, " ").split()):
            raise InputError(f'"{mark}" may part its words or its phones. Give word_separator, or ignore.')
    return _WIDE_GAP.pattern if is_spaced and _has_wide_gaps(glimpse) else None


def _are_short(tokens: list[str]) -> bool:
    """Whether the tokens may be phones that are written with two letters."""
    return sum(len(_letters(token)) <= 2 for token in tokens) >= 0.9 * len(tokens)


def _has_wide_gaps(glimpse: list[str]) -> bool:
    """Whether tabs or double spaces stand in too many lines to be slips, with single spaces between them."""
    lines = [_WIDE_GAP.split(line) for line in glimpse]
    has_single_spaces = any(" " in word.strip() for line in lines for word in line)
    return has_single_spaces and 3 * sum(len(line) > 1 for line in lines) >= len(lines)


def _phone_mark(words: list[str], reading: Reading) -> str | None:
    """The mark between the phones of each word, as espeak and phonemizer can write one."""
    for mark in _PHONE_MARKS:
        is_declared = mark in reading.declared_phones or mark == reading.suffix_mark
        if is_declared or 3 * sum(mark in word.strip().strip(mark) for word in words) < len(words):
            continue
        if not are_phones([phone for word in words for phone in word.replace(mark, " ").split()]):
            continue
        if is_ascii("".join(words)) and mark not in reading.ignore:
            raise InputError(f'"{mark}" may be a phone or stand between phones. List it in phones or in ignore.')
        return mark
    return None


def _has_spaced_phones(words: list[str], is_tagged: bool) -> bool:
    """Whether the spaces inside words part their phones."""
    tokens = [word.replace(SYLLABLE_TAG, "").split() for word in words]
    long_words = [word for word in tokens if len(word) > 1 or not is_one_phone("".join(word))]
    if not long_words:
        return is_tagged
    return 2 * sum(len(word) > 1 for word in long_words) >= len(long_words)


def _lacks_words(tokens: list[str], glimpse: list[str], reading: Reading) -> bool:
    """Whether there is evidence enough that what white space parts is phones."""
    least = EVIDENCE_TOKENS_IN_IPA if has_ipa_letters("".join(tokens)) else EVIDENCE_TOKENS
    declared = set(reading.declared_phones)
    undeclared = [token[0] if token in declared else token for token in tokens]
    return len(tokens) >= least and len(tokens) > len(glimpse) and are_phones(undeclared)
