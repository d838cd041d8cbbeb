"""Measured speech sounds: what the vowel learners take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from learners.data.fields import added_field
from learners.data.ragged import Array, Ragged, spans
from learners.data.utterances import Alphabet

VOWEL_SLOT = ""
MAX_WORD_SOUNDS = 64
MAX_DIMENSIONS = 64
LOWEST_HERTZ = 40
SCATTER_PER_VARIANCE = 1e-5  # about what the paper's S₀ = I is to formants in hertz

Frame = tuple[str, ...]
"""A word's consonants, with VOWEL_SLOT for each measured sound."""


class Dictionary(NamedTuple):
    """Words by their gold sounds."""

    frames: tuple[Frame, ...]
    frame_of: Array  # (words,)
    vowels: Ragged  # of each word, as positions in the alphabet


@dataclass(frozen=True, eq=False)
class Sounds:
    """Word tokens made of measured sounds. Where no words are known, each sound is one."""

    dimensions: tuple[str, ...]
    values: Array  # (V, dimensions)
    positions: Array  # (V,) each sound's row below the header, or its place in a generated sample
    offsets: Array  # (W + 1,) into the sounds
    frames: tuple[Frame, ...]
    frame_of: Array  # (W,)
    spellings: tuple[str, ...]  # empty where no words are known
    spelling_of: Array  # (W,)
    alphabet: Alphabet  # the gold vowels; empty where there are none
    labels: Array  # (V,) positions in the alphabet, or −1
    prior_mean: Array  # (dimensions,) the corpus's default m₀
    prior_scatter: Array  # (dimensions,) the diagonal of its default S₀
    talkers: Array | None = added_field(None)  # (V,) names; only a transform is shown them
    dictionary: Dictionary | None = added_field(None)  # that the words were drawn from, heard or not

    @property
    def unit(self) -> str:
        return "words" if self.spellings else "vowels"

    def __len__(self) -> int:
        return len(self.frame_of)

    @property
    def volume(self) -> int:
        return len(self.values)

    def take(self, words: Array) -> "Sounds":
        sounds = spans(self.offsets[words], self.offsets[words + 1])
        return replace(
            self,
            values=self.values[sounds.values],
            positions=self.positions[sounds.values],
            offsets=sounds.offsets,
            frame_of=self.frame_of[words],
            spelling_of=self.spelling_of[words],
            labels=self.labels[sounds.values],
            talkers=None if self.talkers is None else self.talkers[sounds.values],
        )

    def with_values(self, values: Array, dimensions: Sequence[str] | None = None) -> "Sounds":
        """The same sounds with other measurements (V, dimensions), and the prior that suits those."""
        values = np.ascontiguousarray(values, float)
        return replace(
            self,
            dimensions=self.dimensions if dimensions is None else tuple(dimensions),
            values=values,
            prior_mean=values.mean(axis=0),
            prior_scatter=values.var(axis=0) * SCATTER_PER_VARIANCE,
        )

    def forms(self, labels: Array) -> Array:
        """Returns (W,) ids, which words share when they have one frame and the same labels."""
        ids = self.frame_of.astype(np.int64)
        lengths = np.diff(self.offsets)
        label_range = labels.max() + 2  # 0 is for an unknown label, and for a slot past the end of the word
        for slot in range(lengths.max()):
            in_slot = labels.take(self.offsets[:-1] + slot, mode="clip")
            label = np.where(slot < lengths, in_slot + 1, 0)
            _, ids = np.unique(ids * label_range + label, return_inverse=True)
        return ids
