"""The four grammars of Breiss et al. (2025). The paper prints no rules, so these are reconstructions.

A grammar lists its symbols from the bottom up, and there are three kinds:

- a class of phones, which rewrites as one of them;
- a state of a finite-state machine, whose rules emit one symbol and go on to a state, or end;
- an adapted category, which rewrites as one state and remembers what came of it.

The rules of a class or a state have a uniform Dirichlet prior. The last symbol is the utterance.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array

PHONES, STATE, ADAPTED = range(3)
END = -1
WORD = "Word"

Rules = list[tuple[str, str | None]]
Definition = dict[str, Rules | str | None]
"""A state's rules, a category's state, or None for a class of phones."""


def _one_or_more(name: str) -> Definition:
    return {f"{name}s": [(name, None), (name, f"{name}s")]}


def _levels(*names: str) -> Definition:
    """From the bottom up, each level is one or more of the level below."""
    definition: Definition = {"Phone": None} | _one_or_more("Phone")
    for below, name in pairwise(["Phone", *names]):
        definition |= {name: f"{below}s"} | _one_or_more(name)
    return definition


_NUCLEUS: Rules = [("Nucleus", None), ("Nucleus", "AfterNucleus")]
_PHONOTACTIC: Definition = {
    "Consonant": None,
    "Vowel": None,
    **_one_or_more("Consonant"),
    **_one_or_more("Vowel"),
    **dict.fromkeys(["FirstOnset", "Onset", "Coda", "LastCoda"], "Consonants"),
    "Nucleus": "Vowels",
    "AfterOnset": _NUCLEUS,
    "AfterCoda": [("Onset", "AfterOnset"), *_NUCLEUS],
    "AfterNucleus": [("LastCoda", None), ("Coda", "AfterCoda"), ("Onset", "AfterOnset"), *_NUCLEUS],
    "Syllables": [("FirstOnset", "AfterOnset"), *_NUCLEUS],
    WORD: "Syllables",
    **_one_or_more(WORD),
}

GRAMMARS: dict[str, Definition] = {
    "U-T-Phon": _levels(WORD),
    "U-X-T-X-Phon": _levels("Subword", WORD, "Phrase"),
    "U-X-T-X-X-Phon": _levels("Subsubword", "Subword", WORD, "Phrase"),
    "phonotactic": _PHONOTACTIC,
}

SYMBOL = np.dtype(
    [
        ("kind", np.int64),
        ("first_rule", np.int64),  # of a state
        ("rule_count", np.int64),  # of a state or class
        ("body", np.int64),  # of a category: its state
        ("restaurant", np.int64),  # of a category: its number among the categories
        ("is_ambiguous", np.int64),  # of a category: whether a string can have several labels
    ]
)
RULE = np.dtype([("parent", np.int64), ("child", np.int64), ("next", np.int64)])


class Grammar(NamedTuple):
    symbols: Array  # SYMBOL records
    rules: Array  # RULE records. Rule p rewrites a class as phone p; the states' rules follow.
    word: int


def _phone_classes(definition: Definition, is_vowel: Array) -> list[str]:
    if "Phone" in definition:
        return ["Phone"] * len(is_vowel)
    return ["Vowel" if vowel else "Consonant" for vowel in is_vowel]


def numbered(definition: Definition, is_vowel: Array) -> Grammar:
    """Turns a definition into the records that kernels read, for an alphabet with these vowels."""
    number_of = {name: position for position, name in enumerate(definition)}
    classes = _phone_classes(definition, is_vowel)
    rules = [(number_of[name], END, END) for name in classes]
    symbols = np.zeros(len(definition), SYMBOL)
    for (name, expansion), symbol in zip(definition.items(), symbols, strict=True):
        if expansion is None:
            symbol["kind"] = PHONES
            symbol["rule_count"] = classes.count(name)
        elif isinstance(expansion, str):
            symbol["restaurant"] = np.count_nonzero(symbols["kind"] == ADAPTED)
            symbol["kind"] = ADAPTED
            symbol["body"] = number_of[expansion]
            body = symbols[symbol["body"]]
            _, first_child, _ = rules[body["first_rule"]]
            symbol["is_ambiguous"] = symbols[first_child]["kind"] != PHONES
        else:
            symbol["kind"] = STATE
            symbol["first_rule"] = len(rules)
            symbol["rule_count"] = len(expansion)
            for child, state in expansion:
                next_state = number_of[state] if state else END
                rules.append((number_of[name], number_of[child], next_state))
    return Grammar(symbols, np.array(rules, RULE), number_of[WORD])
