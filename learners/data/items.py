"""Things to be acquired, as the user defines them. Labels are no part of them."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from learners.data.utterances import Alphabet, Phones
from learners.errors import InputError

MAX_AFFIX_PHONES = 5
_VOICED, _VOICELESS = ("bæb", "kɛl"), ("dɑp", "tip")
NONCE_STEMS = {"-z": _VOICED, "-d": _VOICED, "-s": _VOICELESS, "-t": _VOICELESS}


class Affix(NamedTuple):
    is_suffix: bool
    phones: Phones

    @classmethod
    def read(cls, text: str, alphabet: Alphabet) -> "Affix":
        is_suffix = text.startswith("-")
        spelling = text[1:] if is_suffix else text[:-1]
        if is_suffix == text.endswith("-") or not spelling.strip():
            raise InputError(f'"{text}" is not an affix. Write a suffix as "-z" and a prefix as "s-".')
        return cls(is_suffix, alphabet.read(spelling))

    def on(self, stem: Phones) -> Phones:
        return stem + self.phones if self.is_suffix else self.phones + stem


@dataclass(frozen=True)
class Allomorphs:
    """One affix, or several that count as one item."""

    affixes: tuple[str, ...]
    stems: tuple[str, ...] | None = None  # nonce stems; None for those of the experiments

    def read(self, alphabet: Alphabet) -> list[Affix]:
        return [Affix.read(affix, alphabet) for affix in self.affixes]

    def nonce_stems(self, affix: Affix, alphabet: Alphabet) -> list[Phones]:
        """Those for one of its affixes that the corpus can spell."""
        label = "-" + alphabet.spell(affix.phones) if affix.is_suffix else ""
        stems = []
        for text in NONCE_STEMS.get(label, _VOICED + _VOICELESS) if self.stems is None else self.stems:
            with suppress(InputError):
                stems.append(alphabet.read(text))
        return stems


@dataclass(frozen=True)
class Contrast:
    """Two vowels to be told apart, by their gold labels."""

    first: str
    second: str

    def read(self, alphabet: Alphabet) -> tuple[int, int]:
        for vowel in (self.first, self.second):
            if not alphabet.symbols:
                raise InputError("a contrast needs gold vowels, and the corpus has none. Add a vowel column.")
            if vowel not in alphabet.symbols:
                raise InputError(f'the corpus has no vowel "{vowel}". Choose from: {" ".join(alphabet.symbols)}')
        return alphabet.symbols.index(self.first), alphabet.symbols.index(self.second)


Item = Allomorphs | Contrast
