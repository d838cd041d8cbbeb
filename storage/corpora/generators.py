"""The generated corpora of Feldman et al. (2013). Every sample is a fresh draw.

A draw from one key is the start of every larger draw from that key.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from learners.data.ragged import Array, Ragged, offsets_of, spans
from learners.data.sounds import MAX_WORD_SOUNDS, VOWEL_SLOT, Frame, Sounds
from learners.data.utterances import Alphabet

MAX_DRAW = 2_000_000


class Inventory(NamedTuple):
    """Gaussian vowels, and the prior that the paper puts on them."""

    vowels: tuple[str, ...]
    dimensions: tuple[str, ...]
    means: Array  # (vowels, d)
    covariances: Array  # (vowels, d, d)
    prior_mean: Array
    prior_scatter: Array

    def along(self, axes: Sequence[int]) -> "Inventory":
        """The same vowels in some of their dimensions. The margin of a Gaussian is exactly a Gaussian."""
        kept = list(axes)
        return Inventory(
            self.vowels,
            tuple(self.dimensions[axis] for axis in kept),
            self.means[:, kept],
            self.covariances[:, kept][:, :, kept],
            self.prior_mean[kept],
            self.prior_scatter[kept],
        )


class Vocabulary(NamedTuple):
    vowels: Ragged  # of each word, as positions in the inventory
    frames: tuple[Frame, ...]
    frame_of: Array
    spellings: tuple[str, ...]

    @classmethod
    def of_vowels(cls, vowels: Ragged, names: tuple[str, ...]) -> "Vocabulary":
        frames = tuple((VOWEL_SLOT,) * length for length in range(vowels.lengths.max() + 1))
        spellings = tuple("".join(names[v] for v in vowels.row(word)) for word in range(len(vowels.lengths)))
        return cls(vowels, frames, vowels.lengths, spellings)


@dataclass(frozen=True, eq=False)
class Generator:
    usual_size: ClassVar[int] = 5_000

    recipe: str  # with a version: it is part of the key of every trial
    inventory: Inventory

    def words(self, size: int, rng: np.random.Generator) -> tuple[Vocabulary, Array]:
        """A vocabulary, and the word of each token."""
        raise NotImplementedError

    def draw(self, key: int, size: int) -> Sounds:
        from scipy.special import ndtri

        for_words, for_sounds = np.random.default_rng(key).spawn(2)
        vocabulary, tokens = self.words(size, for_words)
        labels, offsets = vocabulary.vowels.take(tokens)
        inventory = self.inventory
        # From uniforms, because NumPy does not promise the same normal draws in every version.
        noise = ndtri(np.maximum(for_sounds.random((len(labels), len(inventory.dimensions))), 2.0**-54))
        spread = (np.linalg.cholesky(inventory.covariances).round(9)[labels] * noise[:, None, :]).sum(axis=2)
        return Sounds(
            inventory.dimensions,
            inventory.means[labels] + spread,
            np.arange(len(labels)) + 1,
            offsets,
            vocabulary.frames,
            vocabulary.frame_of[tokens],
            vocabulary.spellings,
            tokens,
            Alphabet(inventory.vowels),
            labels,
            inventory.prior_mean,
            inventory.prior_scatter,
        )


def _draw_by_weight(weights: Array, uniforms: Array) -> Array:
    return np.searchsorted(np.cumsum(weights), uniforms * np.cumsum(weights)[-1], side="right")


@dataclass(frozen=True, eq=False)
class WordsByFrequency(Generator):
    """Draws real words by their frequencies, as in Simulations 3 and 4."""

    vocabulary: Vocabulary
    frequencies: Array

    def words(self, size: int, rng: np.random.Generator) -> tuple[Vocabulary, Array]:
        return self.vocabulary, _draw_by_weight(self.frequencies, rng.random(size))


class VowelsByFrequency(WordsByFrequency):
    """Simulation 1: each word is one vowel, and the learner is told of no words."""

    usual_size = 20_000


@dataclass(frozen=True, eq=False)
class InventedLexicon(Generator):
    """Simulation 2: words of vowels alone, from the model's own prior, redrawn until every vowel is well attested."""

    CONCENTRATION: ClassVar[float] = 10
    STOP_PROBABILITY: ClassVar[float] = 1 / 3
    LEAST_IN_LEXICON: ClassVar[int] = 2
    LEAST_IN_CORPUS: ClassVar[int] = 50

    frequencies: Array  # of the vowels in word types

    def words(self, size: int, rng: np.random.Generator) -> tuple[Vocabulary, Array]:
        while True:
            for_tokens, for_lengths, for_vowels = rng.spawn(3)
            tokens = self._seat(for_tokens.random(max(size, self.usual_size)))
            lengths = 1 + np.log1p(-for_lengths.random(tokens.max() + 1)) // np.log1p(-self.STOP_PROBABILITY)
            offsets = offsets_of(np.minimum(lengths, MAX_WORD_SOUNDS).astype(int))
            words = Ragged(_draw_by_weight(self.frequencies, for_vowels.random(offsets[-1])), offsets)
            judged = tokens[: self.usual_size]
            in_lexicon, in_corpus = (
                np.bincount(words.take(rows).values, minlength=len(self.frequencies)).min()
                for rows in (np.unique(judged), judged)
            )
            if in_lexicon >= self.LEAST_IN_LEXICON and in_corpus >= self.LEAST_IN_CORPUS:
                return Vocabulary.of_vowels(words, self.inventory.vowels), tokens[:size]

    def _seat(self, uniforms: Array) -> Array:
        """The Chinese restaurant: a token copies an earlier one, or starts a word."""
        tokens: list[int] = []
        word_count = 0
        for earlier, uniform in enumerate(uniforms.tolist()):
            copied = int(uniform * (earlier + self.CONCENTRATION))
            if copied < earlier:
                tokens.append(tokens[copied])
            else:
                tokens.append(word_count)
                word_count += 1
        return np.array(tokens)


@dataclass(frozen=True, eq=False)
class WordsInTurn(Generator):
    """The toy of figure 7: each word equally often."""

    usual_size = 800

    pairs: tuple[str, ...]

    def words(self, size: int, rng: np.random.Generator) -> tuple[Vocabulary, Array]:
        names = self.inventory.vowels
        words = Ragged.from_rows([[names.index(sound) for sound in word] for word in self.pairs], np.int64)
        return Vocabulary.of_vowels(words, names), np.arange(size) % len(self.pairs)


def toy(*pairs: str) -> Generator:
    means = np.array([[-5.0], [-1.0], [1.0], [5.0]])
    inventory = Inventory(tuple("ABCD"), ("x",), means, np.ones((4, 1, 1)), np.zeros(1), np.full(1, 0.001))
    return WordsInTurn("toy 1", inventory, pairs)


def single_vowels(count: int) -> Vocabulary:
    return Vocabulary(spans(np.arange(count), np.arange(count) + 1), ((VOWEL_SLOT,),), np.zeros(count, int), ())
