"""PUDDLE (Monaghan & Christiansen 2010): an incremental segmenter that trusts the word edges it has seen.

It keeps word counts, and the sequences that have begun and ended words. It reads an utterance from the left
and splits off a known word that follows a known ending, or the start, and precedes a known beginning.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from pydantic import Field

from learners.contract import Cost
from learners.data.ragged import Array
from learners.data.utterances import Speech
from learners.kernels.compiler import inlined, kernel
from learners.kernels.trie import ROOT, Trie, add_child, empty_trie, find_child
from learners.segmenters.segmenter import Segmentation, Segmenter
from learners.segmenters.substrings import substrings

NO_MATCH = -1


class Puddle(Segmenter):
    """Splits off known words between known word edges (Monaghan & Christiansen 2010)."""

    name = "puddle"
    version = 2

    edge_phones: int = Field(2, ge=1, le=10, description="Length of a remembered word edge")
    folds: int = Field(1, ge=1, le=1_000, description="Blocks, each segmented after all the others")
    by_frequency: bool = Field(False, description="Try the most frequent known word first, not the shortest")

    def cost(self, volume: float) -> Cost:
        return Cost(0.004 + (3e-7 + 3e-8 * self.folds) * volume, 1.5 * volume)

    def segment(self, training: Speech, unseen: Speech | None, rng: np.random.Generator) -> Segmentation:
        speech = training.followed_by(unseen)
        training_count = len(training.offsets) - 1
        ids, id_count = substrings(speech, self.edge_phones)
        longest_ids = ids.values[ids.offsets[1:] - 1]
        heard = _Heard(speech.phones, speech.offsets, longest_ids, self.edge_phones)

        def read(memory: _Memory, utterances: Array, learns: bool) -> Array:
            word_ends = np.zeros(len(speech.phones), bool)
            _read(memory, heard, utterances, self.by_frequency, learns, word_ends)
            return word_ends

        def empty_memory() -> _Memory:
            most_nodes = len(training.phones)
            return _Memory(
                words=empty_trie(most_nodes),
                counts=np.zeros(most_nodes + 1, np.int32),
                begins_words=np.zeros(id_count, bool),
                ends_words=np.zeros(id_count, bool),
            )

        if unseen:
            memory = empty_memory()
            read(memory, np.arange(training_count), learns=True)
            word_ends = read(memory, np.arange(training_count, len(speech.offsets) - 1), learns=False)
            return Segmentation(word_ends[len(training.phones) :], {})
        word_ends = np.zeros(len(speech.phones), bool)
        fold_size = training_count // self.folds
        starts = sorted({fold * fold_size for fold in range(self.folds)})
        for start, end in pairwise([*starts, training_count]):
            block_last = np.roll(np.arange(training_count), -end)
            block = slice(speech.offsets[start], speech.offsets[end])
            word_ends[block] = read(empty_memory(), block_last, learns=True)[block]
        return Segmentation(word_ends, {})


class _Heard(NamedTuple):
    phones: Array
    offsets: Array
    edge_at: Array  # (P,) the id of the sequence of edge_phones that starts at each phone
    edge_phones: int


class _Memory(NamedTuple):
    words: Trie
    counts: Array  # by node of the trie
    begins_words: Array  # by edge id
    ends_words: Array


@kernel
def _read(memory: _Memory, heard: _Heard, utterances: Array, by_frequency: bool, learns: bool, ends: Array) -> None:
    for utterance in utterances:
        rest = heard.offsets[utterance]  # the first phone that is in no word yet
        limit = heard.offsets[utterance + 1]
        start = rest
        while start < limit:
            before = start - heard.edge_phones
            may_start = start == rest or (before >= rest and memory.ends_words[heard.edge_at[before]])
            end = _match(memory, heard, start, limit, by_frequency) if may_start else NO_MATCH
            if end == NO_MATCH:
                start += 1
                continue
            if start > rest:
                _emit(memory, heard, rest, start, learns, ends)
            _emit(memory, heard, start, end, learns, ends)
            rest = start = end
        _emit(memory, heard, rest, limit, learns, ends)


@inlined
def _match(memory: _Memory, heard: _Heard, start: int, limit: int, by_frequency: bool) -> int:
    """Returns the end of the known word that is accepted at the start, or NO_MATCH."""
    rejected = start
    while True:
        node = ROOT
        best_end, best_count = NO_MATCH, 1
        for end in range(start + 1, limit + 1):
            node = find_child(memory.words, node, heard.phones[end - 1])
            if node == ROOT:
                break
            if end > rejected and memory.counts[node] >= best_count:
                if by_frequency:
                    best_end, best_count = end, memory.counts[node]
                elif _precedes_a_beginning(memory, heard, end, limit):
                    return end
        if best_end == NO_MATCH or _precedes_a_beginning(memory, heard, best_end, limit):
            return best_end
        rejected = best_end


@inlined
def _precedes_a_beginning(memory: _Memory, heard: _Heard, end: int, limit: int) -> bool:
    return end + heard.edge_phones <= limit and memory.begins_words[heard.edge_at[end]]


@inlined
def _emit(memory: _Memory, heard: _Heard, start: int, end: int, learns: bool, ends: Array) -> None:
    ends[end - 1] = True
    if learns:
        node = ROOT
        for position in range(start, end):
            node = add_child(memory.words, node, heard.phones[position])
        memory.counts[node] += 1
        if end - start >= max(heard.edge_phones, 2):  # as in wordseg, a word of one unit leaves no edges
            memory.begins_words[heard.edge_at[start]] = True
            memory.ends_words[heard.edge_at[end - heard.edge_phones]] = True
