"""The speech as the joint learner reads it."""

from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array, Ragged, offsets_of
from learners.data.utterances import Speech
from learners.kernels.compiler import inlined
from learners.kernels.trie import ROOT
from learners.segmenters.seating.tables import INDEX
from learners.segmenters.substrings import substrings

EDGE = ROOT  # the word without phones, which opens and closes each utterance


class Text(NamedTuple):
    offsets: Array  # of the utterances, with the unseen ones last
    ids: Ragged  # of the substrings. Those that occur only in unseen text share the last id
    shares: Array  # (P,) how common each unit is in the training text


class Strings(NamedTuple):
    """One occurrence of each string of the training text, by id."""

    starts: Array
    lengths: Array


def text_of(training: Speech, unseen: Speech | None, longest: int) -> tuple[Text, Strings]:
    speech, count = training.followed_by(unseen), len(training.phones)
    (ids, offsets), limit = substrings(speech, longest)
    ids = _ids_by_frequency(ids[: offsets[count]], limit)[ids]
    starts, heard = _starts(offsets[: count + 1]), ids[: offsets[count]]
    examples = np.zeros(heard.max() + 2, np.int64)
    examples[heard] = np.arange(len(heard))
    lengths = examples - offsets[starts[examples]] + 1
    lengths[[EDGE, -1]] = 0
    # A unit that only the unseen text has counts as heard once.
    counts = np.maximum(np.bincount(training.phones, minlength=len(speech.symbols)), 1)
    text = Text(speech.offsets.astype(np.int64), Ragged(ids, offsets), counts[speech.phones] / count)
    return text, Strings(starts[examples], lengths.astype(np.int32))


def _ids_by_frequency(heard: Array, limit: int) -> Array:
    """A new id for each, so that the counts of common strings lie close together in memory."""
    counts = np.bincount(heard)[1:]
    order = 1 + np.argsort(-np.log2(counts).astype(np.int8), kind="stable")
    ids = np.full(limit, len(order) + 1, INDEX)
    ids[order] = np.arange(1, len(order) + 1)
    return ids


def occurrences_in(text: Text, unit_count: int) -> Ragged:
    """Where each string starts among the first units, in rising order."""
    offsets = text.ids.offsets[: unit_count + 1]
    ids = text.ids.values[: offsets[-1]]
    return Ragged(_starts(offsets)[np.argsort(ids, kind="stable")], offsets_of(np.bincount(ids)))


def _starts(id_offsets: Array) -> Array:
    return np.arange(len(id_offsets) - 1, dtype=np.int32).repeat(np.diff(id_offsets))


@inlined
def string_id(text: Text, start: int, length: int) -> int:
    if not length:
        return EDGE
    return np.int64(text.ids.values[np.uint64(text.ids.offsets[np.uint64(start)] + length - 1)])
