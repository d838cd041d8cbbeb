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
    (ids, offsets), _ = substrings(speech, longest)
    starts, heard = _starts(offsets[: count + 1]), ids[: offsets[count]]
    unknown = heard.max() + 1
    examples = np.zeros(unknown + 1, np.int64)
    examples[heard] = np.arange(len(heard))
    lengths = examples - offsets[starts[examples]] + 1
    lengths[[EDGE, unknown]] = 0
    # A unit that only the unseen text has counts as heard once.
    counts = np.maximum(np.bincount(training.phones, minlength=len(speech.symbols)), 1)
    known_ids = Ragged(np.minimum(ids, unknown).view(INDEX), offsets)
    text = Text(speech.offsets.astype(np.int64), known_ids, counts[speech.phones] / count)
    return text, Strings(starts[examples], lengths.astype(np.int32))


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
