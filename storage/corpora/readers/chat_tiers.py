"""The words on a main tier of CHAT, without its codes."""

import re
from collections import Counter

import regex

from storage.corpora.readers.notations.marks import UNINTELLIGIBLE, UNTRANSCRIBED
from storage.corpora.readers.notations.spelling import FORM_MARKERS
from storage.corpora.readers.transcripts import NO_WORDS

MALFORMED = "a malformed line"
OTHER_LANGUAGE = "another language"
MAX_REPEATED_WORDS = 1_000

# Most tiers have no code in them, and need no parsing.
_PLAIN = re.compile(r"([a-zA-ZÀ-ÖØ-öø-ÿ'\s]+)[.?!]\s*(?:\x15\d+_\d+\x15\s*)?")
_TIME_MARK = re.compile(r"\x15[^\x15]*\x15|[•·]\d+_\d+[•·]")
_TOKEN = re.compile(r"\[[^\[\]]*\]|\+<|[<>\[\]]|[^\s<>\[\],]+")
_UNTRANSCRIBED = UNTRANSCRIBED | {"xx", "yy"}  # as older transcripts have them
_RETRACINGS = frozenset(["/", "//", "///", "/-", "/?"])
_REPETITION = re.compile(r"x\s*(\d{1,9})")
_PAUSE = re.compile(r"\([\d.:]+\)")
_FORM_MARKER = re.compile(r"@([a-z]+)(?::([\w+&]*))?")
_REPEATED_SOUNDS = re.compile("↫[^↫]*↫")
_SHORTENING = re.compile(r"\(\w")
# The signs of conversation analysis include two Greek capitals, for a laugh and a yawn.
_NO_SPELLING = regex.compile(r"[^\p{L}\p{M}\p{N}\p{Cf}'’·״׳+_]|[ˈˌ]|[ἩΫ](?!\p{Greek})")
_JOINS = re.compile(r"[-~#+_]+")
_HAS_LETTER = regex.compile(r"[\p{L}\p{N}]").search


class UnusableTier(Exception):
    """The utterance is to be skipped. The message is the reason."""


class TierReader:
    """Reads the main tiers of files in one language. Each distinct token is read once."""

    def __init__(self, language: str | None, suffix_mark: str | None, is_phonemic: bool) -> None:
        self._language, self._suffix_mark, self._is_phonemic = language, suffix_mark, is_phonemic
        self._read_tokens: dict[str, tuple[str, list[str]]] = {}

    def words(self, tier: str, tally: Counter[str]) -> str:
        """The words, with retracings left out, and replacements and repetitions made. Each change is tallied."""
        if (plain := _PLAIN.fullmatch(tier)) and not ("xx" in tier or "yy" in tier or "www" in tier):
            words, changes = plain[1], list[str]()
        else:
            words, changes = self._parsed(tier)
        if not words.strip():
            raise UnusableTier(NO_WORDS)
        if changes:
            tally.update(changes)
        return words

    def _parsed(self, tier: str) -> tuple[str, list[str]]:
        words: list[str] = []
        changes: list[str] = []
        group_starts: list[int] = []
        scope: int | None = 0  # where the word or <group> starts that a code in brackets would apply to
        for token in _TOKEN.findall(_TIME_MARK.sub(" ", tier)):
            if token == "<":
                group_starts.append(len(words))
            elif token == ">":
                scope = group_starts.pop() if group_starts else None
            elif token in "[]":
                raise UnusableTier(MALFORMED)
            elif token.startswith("["):
                self._apply(token[1:-1].strip(), words, scope, changes)
            else:
                word, word_changes = self._token(token)
                changes += word_changes
                if word or token[0] in "&0" or word_changes:
                    scope = len(words)
                if word:
                    words.append(word)
        return " ".join(words), changes

    def _apply(self, code: str, words: list[str], scope: int | None, changes: list[str]) -> None:
        """Applies a code in brackets to words[scope:]. Comments, error codes and overlaps change no word."""
        if code.startswith("-"):
            if code[1:].strip() != self._language:
                raise UnusableTier(OTHER_LANGUAGE)
            return
        is_left_out = code in _RETRACINGS or code == "e"
        is_replaced = code.startswith(":") and not code.startswith("::")  # with two colons, what was said stands
        repetition = _REPETITION.fullmatch(code)
        if not (is_left_out or is_replaced or repetition):
            return
        if scope is None:
            raise UnusableTier(MALFORMED)
        if repetition:
            times = int(repetition[1])
            if not times or scope + (len(words) - scope) * times > MAX_REPEATED_WORDS:
                raise UnusableTier(MALFORMED)
            words[scope:] *= times
            changes.append("Repetitions written out")
        elif is_replaced:
            words[scope:] = [word for word, _ in map(self._token, code[1:].split()) if word]
            changes.append("Replacements made")
        else:
            changes += ["Retraced or excluded words left out"] * len(words[scope:])
            del words[scope:]

    def _token(self, token: str) -> tuple[str, list[str]]:
        if token not in self._read_tokens:
            self._read_tokens[token] = self._word(token)
        return self._read_tokens[token]

    def _word(self, token: str) -> tuple[str, list[str]]:
        """The word that a token stands for, which is empty if it stands for none; and what that changes."""
        if token.startswith(("&=", "&*", "&{", "&}")):
            return "", ["Events and others' interjections left out"]
        if token.startswith("&"):
            return "", ["Fillers and fragments left out"]
        if token.startswith("0"):
            return "", ["Unspoken words left out"] if len(token) > 1 else []
        if _PAUSE.fullmatch(token):
            return "", []

        body = token if self._suffix_mark == "$" else token.partition("$")[0]  # a part of speech may follow
        markers = dict(_FORM_MARKER.findall(body))
        if "s" in markers and markers["s"] != self._language:
            raise UnusableTier(OTHER_LANGUAGE)
        if "sl" in markers:
            return "", ["Unspoken words left out"]
        body, repeated_count = _REPEATED_SOUNDS.subn("", _FORM_MARKER.sub("", body))
        changes = ["Stuttered sounds left out"] * repeated_count
        if _SHORTENING.search(body):
            changes.append("Shortened words read in full")

        parts = body.split(self._suffix_mark) if self._suffix_mark else [body]
        word = (self._suffix_mark or "").join(filter(None, map(self._spelling, parts)))
        if word.lower() in _UNTRANSCRIBED:
            raise UnusableTier(UNINTELLIGIBLE)
        if not _HAS_LETTER(word):
            return "", changes
        passed_on = [marker for marker in markers if marker in FORM_MARKERS and not self._is_phonemic]
        return f"{word}@{passed_on[0]}" if passed_on else word, changes

    def _spelling(self, text: str) -> str:
        """Only white space parts words, so all that joins the parts of one becomes the mark of a compound."""
        parts = (_NO_SPELLING.sub("", part) for part in _JOINS.split(text))
        if self._is_phonemic:
            return "".join(parts)
        compound_mark = "+" if self._suffix_mark == "_" else "_"
        return compound_mark.join(filter(None, parts))
