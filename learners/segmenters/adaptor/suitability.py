"""Refuses a corpus that a grammar could not parse as its author meant."""

import math

import numpy as np

from learners.data.utterances import Speech
from learners.errors import InputError, UtteranceError, suggest
from learners.segmenters.adaptor.grammars.compiling import Compiled, phone_classes
from learners.segmenters.adaptor.grammars.reading import ANY_PHONE, ARROW, CLASSES, Rules
from learners.segmenters.adaptor.sampling.text import LONGEST_UNIT

LONGEST_CLUSTER = LONGEST_UNIT // 2 - 1
SHOWN_PHONES = 20
# Without a root list, the probability of a whole utterance must fit a float.
MOST_DIGITS = 280
CHOICES_A_PHONE = 16  # allowed for, beside the choice of the phone itself


def check_symbols(rules: Rules, speech: Speech, unit: str) -> None:
    """`unit` is "phone" or "syllable"."""
    classes = phone_classes(rules, speech)
    alphabet = set(classes[ANY_PHONE])
    for rule in rules.rules:
        if rule.parent in alphabet:
            raise rules.error(rule, f"the category {rule.parent} is also a {unit} of the corpus. Rename it.")
        for child in rule.children:
            if child in rules.phones and child not in alphabet:
                known = [*rules.by_parent, *CLASSES, *classes[ANY_PHONE][: 5 * SHOWN_PHONES]]
                raise rules.error(
                    rule, f'"{child}" has no rules, and is no {unit} of the corpus. {suggest(child, known)}'
                )
    emitted = {phone for symbol in rules.reachable for phone in classes.get(symbol, [symbol])}
    heard = [classes[ANY_PHONE][phone] for phone in np.flatnonzero(np.bincount(speech.phones))]
    if missing := [phone for phone in heard if phone not in emitted]:
        more = f" and {len(missing) - SHOWN_PHONES:,} more" if len(missing) > SHOWN_PHONES else ""
        raise InputError(
            f"no rule of {rules.name} emits these {unit}s: {' '.join(missing[:SHOWN_PHONES])}{more}. "
            f"Add a rule for each, or one for all, as in: 1 1 Phone {ARROW} {ANY_PHONE}"
        )


def check_lengths(rules: Rules, compiled: Compiled, speech: Speech, unit: str) -> None:
    if compiled.has_root_list:
        return
    limit, lengths = int(MOST_DIGITS / math.log10(CHOICES_A_PHONE * len(speech.symbols))), np.diff(speech.offsets)
    if len(too_long := np.flatnonzero(lengths > limit)):
        raise UtteranceError(
            f"the utterance has {lengths[too_long[0]]:,} {unit}s, and {rules.name} takes at most {limit} since it does "
            f"not start with a plain list, such as 1 1 Words {ARROW} Word and 1 1 Words {ARROW} Word Words. "
            "Start it so, or split the utterance.",
            int(too_long[0]),
        )


def check_clusters(speech: Speech) -> None:
    """In a built-in grammar of syllables, a word must hold a vowel with the clusters on both sides of it."""
    is_vowel = speech.is_vowel[speech.phones]
    vowels = np.flatnonzero(is_vowel)
    breaks = np.unique(np.concatenate([vowels, vowels + 1, speech.offsets]))
    starts = breaks[:-1][np.diff(breaks) > LONGEST_CLUSTER]
    utterances = np.searchsorted(speech.offsets, starts, side="right") - 1
    has_vowel = np.logical_or.reduceat(is_vowel, speech.offsets[:-1])
    if len(refused := utterances[has_vowel[utterances]]):
        raise UtteranceError(
            f"the utterance has more than {LONGEST_CLUSTER} consonants in a row. Check that every vowel is declared.",
            int(refused[0]),
        )
