"""Finds the places where a rule applies, from the left and without overlap."""

from itertools import chain, product
from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array, Ragged
from learners.data.utterances import Utterances
from learners.kernels.compiler import kernel, subroutine
from learners.transforms.notation import WORD_EDGE, Context, Optional, Rule, Slot

_AT_WORD_EDGE, _AT_UTTERANCE_EDGE = -1, -2


class _Pattern(NamedTuple):
    """A part is a row of `allows`, or an edge."""

    allows: Array  # (slots, A) bool; those of the target first
    width: int  # of the target
    before: Ragged  # each way to fill the context, from the target outwards
    after: Ragged


def matches(rule: Rule, corpus: Utterances) -> tuple[Array, Array]:
    """Where each match starts among the phones, and the phone whose word and syllable its output joins."""
    slots = list(rule.target)

    def number(part: Slot | str) -> int:
        if isinstance(part, str):
            return _AT_WORD_EDGE if part == WORD_EDGE else _AT_UTTERANCE_EDGE
        slots.append(part)
        return len(slots) - 1

    def ways(context: Context, step: int) -> Ragged:
        choices = [
            [[], list(map(number, each.parts))] if isinstance(each, Optional) else [[number(each)]] for each in context
        ]
        return Ragged.from_rows([list(chain(*way))[::step] for way in product(*choices)], np.int64)

    before, after = ways(rule.before, -1), ways(rule.after, 1)
    allows = np.zeros((len(slots), len(rule.alphabet.symbols)), bool)
    for row, slot in zip(allows, slots, strict=True):
        row[list(slot)] = True
    places, hosts = np.empty((2, corpus.volume + corpus.offsets[-1]), np.int64)
    count = _find(_Pattern(allows, len(rule.target), before, after), corpus.words, corpus.offsets, places, hosts)
    return places[:count], hosts[:count]


@kernel
def _find(pattern: _Pattern, words: Ragged, utterances: Array, places: Array, hosts: Array) -> int:
    phones, offsets, width = words.values, words.offsets, pattern.width
    count = word = utterance = free = 0
    for place in range(len(phones) + 1 - width):
        if place < free or (width and not pattern.allows[0, phones[place]]):
            continue
        # An insertion between two words may go at the end of one and at the start of the other.
        while offsets[word + 1] < place + width:
            word += 1
        for candidate in range(word, min(word + 2, len(offsets) - 1)):
            while utterances[utterance + 1] <= candidate and offsets[candidate] <= place:
                utterance += 1
            fits = offsets[candidate] <= place
            for slot in range(1, width):
                fits = fits and pattern.allows[slot, phones[place + slot]]
            first, last = utterances[utterance], utterances[utterance + 1] - 1
            fits = fits and _has_context(pattern.allows, pattern.before, words, place, candidate, first, -1)
            if fits and _has_context(pattern.allows, pattern.after, words, place + width, candidate, last, 1):
                places[count], hosts[count] = place, min(place, offsets[candidate + 1] - 1)
                count, free = count + 1, place + width
    return count


@subroutine
def _has_context(
    allows: Array, ways: Ragged, words: Ragged, gap: int, own_word: int, last_word: int, step: int
) -> bool:
    """Goes outwards from a gap between phones, as far as the utterance's last word on that side."""
    for way in range(len(ways.offsets) - 1):
        position, word, fits = gap, own_word, True
        for part in ways.values[ways.offsets[way] : ways.offsets[way + 1]]:
            if word == last_word + step:
                fits = False
            elif position == words.offsets[word + (step > 0)]:
                fits = part == _AT_WORD_EDGE or (part == _AT_UTTERANCE_EDGE and word == last_word)
                word += step
            else:
                fits = part >= 0 and allows[part, words.values[position - (step < 0)]]
                position += step
            if not fits:
                break
        if fits:
            return True
    return False
