"""Marks that stand among phones and are none: stress, syllable breaks, punctuation and a phonemiser's flags."""

import unicodedata
from collections.abc import Iterable

import regex

from learners.data.utterances import IPA_VOWELS
from learners.errors import InputError
from storage.corpora.readers.notations.syllable_marks import LANGUAGE_FLAG, SYLLABLE_TAG
from storage.corpora.readers.transcripts import MODIFIERS, TIE_BAR
from storage.corpora.reading import Reading
from storage.text import composed, quoted

UNINTELLIGIBLE = "unintelligible speech"
UNTRANSCRIBED = frozenset(["xxx", "yyy", "www"])  # CHAT's stand-ins, which outlive an export from it
PUNCTUATION_DROPPED = "Punctuation marks dropped"
STRESS_DROPPED = "Stress marks dropped"
SYLLABLES_DROPPED = "Syllable breaks dropped"
INVISIBLES_DROPPED = "Invisible characters dropped"
IGNORED_DROPPED = "Marks dropped by ignore"

INVISIBLE = regex.compile(r"[[\p{Default_Ignorable_Code_Point}\p{Cc}]--\s]", regex.VERSION1)
_INVISIBLE_TIE = regex.compile(r"(?<=\p{L})\u200d(?=\p{L})")  # espeak can tie with a zero-width joiner
_IPA_LETTER = regex.compile(rf"[\u0250-\u02afˈˌːˑ{TIE_BAR}æðŋ]|(?<=[a-z])[θβχ]|[θβχ](?=[a-z])|{MODIFIERS}")
_ALWAYS_DROPPED = {SYLLABLE_TAG: SYLLABLES_DROPPED, "ˈ": STRESS_DROPPED, "ˌ": STRESS_DROPPED}
_DROPPED_FROM_IPA = (
    {".": SYLLABLES_DROPPED}
    | dict.fromkeys("-_", "Hyphens and underscores dropped")
    | dict.fromkeys("‖↗↘↑↓", "Intonation marks dropped")
)
# Unicode calls these punctuation, but they end no sentence, and alphabets use them as letters.
_LETTER_LIKE = "#%&*@\\"
# Each of these is also written for a glottal stop, a click, an ejective or stress.
_APOSTROPHES, _STOPS = "'‘’", "?!"
_BRACKETS = "([{"  # what they hold may be speech, or a remark on it
_NUMBER = regex.compile("[0-9]+")
_FLAG = regex.compile(LANGUAGE_FLAG)
_COMMON_FLAG = regex.compile(r"\((?:en|fr|de|es|it|pt|nl|ru|el|ar|hi|ko|ja|cmn)(?:-[a-z0-9]{1,12}){0,3}\)")


def has_ipa_letters(text: str) -> bool:
    return bool(_IPA_LETTER.search(text))


def is_ascii(text: str) -> bool:
    """Whether all that can be seen of a text is ASCII."""
    return text.isascii() or "".join(INVISIBLE.sub("", text).split()).isascii()


def without_ignored(text: str, reading: Reading) -> tuple[str, list[str]]:
    """The text without what no notation takes for a phone, and a change for each mark that was dropped."""
    text, changes = composed(text), []
    marks = dict.fromkeys(reading.ignore, IGNORED_DROPPED) | _ALWAYS_DROPPED
    for mark in sorted(marks, key=len, reverse=True):
        if mark in text and mark not in reading.declared_phones and mark != reading.suffix_mark:
            changes += [marks[mark]] * text.count(mark)
            text = text.replace(mark, " " if mark == SYLLABLE_TAG else "")
    text, invisible_count = INVISIBLE.subn("", text)
    return text, changes + [INVISIBLES_DROPPED] * invisible_count


class Marks:
    """Which characters of one phonemic text are marks. The text as a whole decides.

    In ASCII alone, any character may be a phone, so none is a mark unless it is declared. Beyond ASCII, punctuation
    at the edge of a word is dropped. Inside a word it is dropped where the IPA gives it a meaning, and else refused.
    """

    def __init__(self, chunks: Iterable[str], reading: Reading, is_spaced: bool, is_enclosed: bool) -> None:
        """`is_enclosed` says that square brackets hold the speech itself, and not remarks on it."""
        self._reading, self._is_spaced = reading, is_spaced
        text = composed("\n".join(chunks))
        self._is_ascii = is_ascii(text)
        self.is_ipa = not self._is_ascii and has_ipa_letters(text)
        self._declared = set("".join(reading.declared_phones) + (reading.suffix_mark or ""))
        self._has_flags = not self._is_ascii and bool(_COMMON_FLAG.search(text)) and "(" not in self._declared
        self._has_length_colons = self.is_ipa and _has_length_colons(text)
        self._has_tone_numbers = self.is_ipa and not regex.search(r"(?m)^\W*[0-9]", text)

        punctuation = {each for each in set(text) if unicodedata.category(each).startswith(("P", "So"))}
        self._punctuation = set() if self._is_ascii else punctuation - set(_LETTER_LIKE) - self._declared
        opening = self._punctuation - set(_APOSTROPHES + _STOPS + _BRACKETS)
        if is_enclosed and "[" in self._punctuation:
            opening.add("[")
        self._opening = "".join(opening) + " \t"
        if self._has_length_colons:
            self._punctuation.discard(":")
        self._closing = "".join(self._punctuation - set(_APOSTROPHES)) + " \t"

    @property
    def has_syllable_dots(self) -> bool:
        return self.is_ipa and "." not in self._declared and "." not in self._reading.ignore

    @property
    def modifiers(self) -> str:
        """What joins the phone before it, as a set in a regular expression."""
        colon = ":" if self._has_length_colons else ""
        digits = "0-9" if self._has_tone_numbers else ""
        return f"[{MODIFIERS}{colon}{digits}]"

    def dropped_from(self, chunk: str) -> tuple[str, list[str]]:
        """The chunk without its marks, and a change for each."""
        if self.is_ipa:
            chunk = _INVISIBLE_TIE.sub(TIE_BAR, chunk)
        text, changes = without_ignored(chunk, self._reading)
        if self._is_ascii:
            return text, changes
        if self._has_flags:
            text, flag_count = _FLAG.subn("", text)
            changes += ["Language flags dropped"] * flag_count

        inner = text.strip().rstrip(self._closing).lstrip(self._opening)
        if inner in ("|", "||") and "|" not in self._declared:
            inner = ""
        changes += [PUNCTUATION_DROPPED] * (len("".join(text.split())) - len("".join(inner.split())))
        for mark in sorted(set(inner) - self._declared):
            if change := self._change_for(mark):
                changes += [change] * inner.count(mark)
                inner = inner.replace(mark, "")
            elif mark in _BRACKETS and mark in self._punctuation:
                raise InputError(
                    f"{quoted(chunk)} may be speech or a remark. Remove it, or list the brackets in ignore or phones."
                )
            elif mark in self._punctuation or self._is_stray(mark, inner):
                raise InputError(
                    f'"{mark}" in {quoted(chunk)} may be a phone or a mark. List it in phones or in ignore, '
                    'or give word_separator if it parts words. For ordinary writing, give notation = "letters".'
                )
        if self._has_tone_numbers and not self._is_spaced:
            numbers = (number for number in _NUMBER.findall(inner) if number[0] not in self._declared)
            changes += ["Numbers joined to their phones as tones" for _ in numbers]
        return inner, changes

    def _change_for(self, mark: str) -> str | None:
        """What dropping a character from inside a word is called, or None if it is not to be dropped."""
        if self.is_ipa and mark in _DROPPED_FROM_IPA:
            return _DROPPED_FROM_IPA[mark]
        if self._is_spaced and mark in ",;…":
            return PUNCTUATION_DROPPED
        return None

    def _is_stray(self, character: str, word: str) -> bool:
        """Whether it is a digit that is no tone, or a sign that stands as a word, among the letters of the IPA."""
        if not self.is_ipa or self._is_spaced or not character.isascii():
            return False
        if character.isdigit():
            return not self._has_tone_numbers
        return not character.isalpha() and not word.strip(character)


def _has_length_colons(text: str) -> bool:
    """Whether a colon is typed for the length mark: inside a word, or else only ever after a vowel."""
    if ":" not in text or "ː" in text:
        return False
    return bool(regex.search(r"\w: ?\w", text)) or not regex.search(rf"(?<![{IPA_VOWELS}]\p{{M}}?):", text)
