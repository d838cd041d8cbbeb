"""Reads a context rule, as phonologists write one: "t -> ɾ / V _ V"."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from learners.data.utterances import Alphabet, is_vowel_letter, with_plain_g
from learners.errors import InputError

WORD_EDGE, UTTERANCE_EDGE = "#", "##"
MAX_RULE_CHARACTERS = 1_000
MAX_OPTIONAL = 6

_RULE = re.compile(r"(?P<target>.*?)(?:-+>|→|=>|\s>\s)(?P<output>(?:\{[^{}]*\}|[^/])*)(?:/(?P<context>.*))?", re.DOTALL)
_TOKEN = re.compile(r"\{[^{}]*\}|\[\w+\]|##?|_+|[()]|[^\s{}\[\]#_()]+|\S")
_NOTHING = ("∅", "Ø", "0")
_LONG_NAMES = {"[vowel]": "V", "[consonant]": "C", "[edge]": WORD_EDGE}
_EXAMPLE = 'Write it as in "t -> ɾ / V _ V".'

Slot = tuple[int, ...]
"""The phones that may stand in one place."""


class Optional(NamedTuple):
    parts: list["Slot | str"]


Context = list[Slot | str | Optional]
"""Text stands for an edge."""


class Rule(NamedTuple):
    alphabet: Alphabet  # with the phones that the rule brings in
    target: list[Slot]
    output: list[Slot]  # each has one phone, or one for each in that slot of the target
    before: Context
    after: Context


def read_rule(text: str, alphabet: Alphabet) -> Rule:
    written = _RULE.fullmatch(with_plain_g(unicodedata.normalize("NFC", text)))
    if not written or len(text) > MAX_RULE_CHARACTERS:
        raise InputError(f"it needs an arrow, and at most {MAX_RULE_CHARACTERS:,} characters. {_EXAMPLE}")
    tokens = _TOKEN.findall(written["context"] or "_")
    if len(gaps := [place for place, token in enumerate(tokens) if not token.strip("_")]) != 1:
        raise InputError(f"its context needs one _ for the place of the change. {_EXAMPLE}")
    before, after = _context(tokens[: gaps[0]], alphabet), _context(tokens[gaps[0] + 1 :], alphabet)
    target = _slots(_side(written["target"], alphabet), alphabet)
    if not target and not (before or after):
        raise InputError('an insertion needs a context, as in "∅ -> ə / C _ C #".')

    output_tokens = _side(written["output"], alphabet)
    were_vowels = bool(target) and all(alphabet.is_vowel[list(slot)].all() for slot in target)
    phones = [phone for token in output_tokens for phone in _output_phones(token, alphabet)]
    alphabet = alphabet.extended({phone: is_vowel_letter(phone, were_vowels) for phone in phones})
    output = _slots(output_tokens, alphabet)
    for place, slot in enumerate(output):
        if len(slot) > 1 and (len(output) != len(target) or len(slot) != len(target[place])):
            raise InputError('a set after the arrow needs one as long before it, as in "{b d} -> {p t} / _ #".')
    return Rule(alphabet, target, output, before, after)


def _side(text: str, alphabet: Alphabet) -> list[str]:
    """The tokens on one side of the arrow."""
    tokens = _TOKEN.findall(text)
    if not tokens:
        raise InputError("a side of its arrow is empty. Write ∅ for nothing.")
    if len(tokens) == 1 and tokens[0] in _NOTHING:
        _check_unambiguous(tokens[0], "nothing", "∅", alphabet)
        return []
    return tokens


def _check_unambiguous(sign: str, meaning: str, plain: str, alphabet: Alphabet) -> None:
    if sign in alphabet.symbols:
        raise InputError(f"{sign} is a phone of this corpus. Write {{{sign}}} for it, or {plain} for {meaning}.")


def _members(token: str) -> list[str]:
    return token[1:-1].replace(",", " ").split()


def _output_phones(token: str, alphabet: Alphabet) -> Iterator[str]:
    """A letter that the alphabet cannot spell is a new phone, with the diacritics and modifiers after it."""
    if token.startswith("{"):
        yield from _members(token)
        return
    if token in _LONG_NAMES or token in (WORD_EDGE, UTTERANCE_EDGE, *"_()[]{}") or _is_class(token, alphabet):
        raise InputError(f"{token} cannot stand after the arrow. Give phones there, or ∅.")
    with suppress(InputError):
        alphabet.read(token)
        return
    phones: list[str] = []
    for letter in token:
        if phones and (unicodedata.category(letter) in ("Mn", "Lm", "Sk") or phones[-1].endswith("\u0361")):
            phones[-1] += letter
        else:
            phones.append(letter)
    yield from phones


def _is_class(token: str, alphabet: Alphabet) -> bool:
    return token in ("V", "C") and token not in alphabet.symbols


def _slots(tokens: list[str], alphabet: Alphabet) -> list[Slot]:
    parts = [part for token in tokens for part in _parts(token, alphabet)]
    slots = [part for part in parts if isinstance(part, tuple)]
    if len(slots) < len(parts):
        raise InputError("a rule changes phones inside one word. Put edges in its context.")
    return slots


def _context(tokens: list[str], alphabet: Alphabet) -> Context:
    context: Context = []
    inner: list[Slot | str] | None = None
    for token in tokens:
        if token == "(" and inner is None:
            inner = []
        elif token == ")" and inner:
            context.append(Optional(inner))
            inner = None
        else:
            (context if inner is None else inner).extend(_parts(token, alphabet))
    if inner is not None or sum(isinstance(part, Optional) for part in context) > MAX_OPTIONAL:
        raise InputError(f"close each bracket, and give at most {MAX_OPTIONAL} optional parts on a side.")
    return context


def _parts(token: str, alphabet: Alphabet) -> list[Slot | str]:
    if token.lower() in _LONG_NAMES:
        sign = _LONG_NAMES[token.lower()]
        return [sign if sign == WORD_EDGE else _class(sign, alphabet)]
    if token in (WORD_EDGE, UTTERANCE_EDGE):
        _check_unambiguous(token, "the edge of a word", "[edge]", alphabet)
        return [token]
    if token.startswith("{") and len(token) > 2:
        return [_set(token, alphabet)]
    if token[0] in "_()[]{}":
        raise InputError(f'"{token}" is out of place. {_EXAMPLE}')
    parts: list[Slot | str] = []
    for piece in filter(None, [token] if token in alphabet.symbols and len(token) > 1 else re.split("([VC])", token)):
        if piece in ("V", "C"):
            name = "vowel" if piece == "V" else "consonant"
            _check_unambiguous(piece, f"any {name}", f"[{name}]", alphabet)
            parts.append(_class(piece, alphabet))
        else:
            parts += [(phone,) for phone in alphabet.read(piece)]
    return parts


def _set(token: str, alphabet: Alphabet) -> Slot:
    phones: list[int] = []
    for member in _members(token):
        read = _class(member, alphabet) if _is_class(member, alphabet) else alphabet.read(member)
        if len(read) > 1 and not _is_class(member, alphabet):
            raise InputError(f'"{member}" in {token} is several phones. Part them by spaces or commas.')
        phones += read
    if not phones:
        raise InputError(f"{token} has no phone. Add one.")
    return tuple(phones)


def _class(sign: str, alphabet: Alphabet) -> Slot:
    if alphabet.vowels is None:
        raise InputError(f'{sign} needs the corpus\'s vowels. Declare them, as in vowels = "a e i o u" under [data].')
    return tuple(code for code, is_vowel in enumerate(alphabet.is_vowel.tolist()) if is_vowel == (sign == "V"))
