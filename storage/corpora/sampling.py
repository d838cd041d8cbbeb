"""Subcorpora. A draw depends on the corpus, scheme, seed, size and replicate, and on nothing else."""

from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from learners.data.ragged import Array
from learners.errors import InputError
from storage.corpora.corpus import Corpus
from storage.corpora.generators import MAX_DRAW, Generator
from storage.keys import combine, key_of

SCHEMES = ("shuffled", "contiguous", "nested")
DEFAULT_FRACTIONS = [Fraction(1, 2**halvings) for halvings in range(9, -1, -1)]


class Sample(NamedTuple):
    """Positions start to start + size of a corpus, taken in its own order or in a shuffled one.

    For a generated corpus, the shuffle is the key of a fresh draw.
    """

    corpus: int
    shuffle: int | None
    start: int
    size: int

    def draw(self, data: Any) -> Any:
        if isinstance(data, Generator):
            return data.draw(self.shuffle or 0, self.size)
        positions = np.arange(self.start, self.start + self.size)
        if self.shuffle is not None:
            positions = np.sort(_permutation(self.shuffle, len(data))[positions])
        return data.take(positions)


class Size(NamedTuple):
    size: int
    fraction: float | None


class Replicate(NamedTuple):
    size: Size
    number: int
    sample: Sample


def sizes_of(corpus: Corpus, fractions: list[Fraction] | None, sizes: list[int] | None) -> list[Size]:
    if isinstance(corpus.data, Generator):
        if fractions or max(sizes or [0]) > MAX_DRAW:
            raise InputError(f"{corpus.name} is generated. Give sizes up to {MAX_DRAW:,}, as in sizes = [500, 5000].")
        return [Size(size, None) for size in sizes or [corpus.data.usual_size]]
    total, unit = len(corpus.data), corpus.data.unit
    if sizes:
        if sizes[-1] > total:
            raise InputError(f"sizes: {corpus.name} has {total:,} {unit}, not {sizes[-1]:,}. Give less.")
        return [Size(size, size / total) for size in sizes]
    smallest = (fractions or DEFAULT_FRACTIONS)[0]
    if total * smallest < 1:
        raise InputError(
            f"fractions: {smallest} of the {total:,} {unit} of {corpus.name} is less than one. "
            f'Give fractions of at least "1/{total}".'
        )
    # Fractions that come to one size are one size.
    by_size = {int(total * fraction): float(fraction) for fraction in fractions or DEFAULT_FRACTIONS}
    return [Size(*pair) for pair in by_size.items()]


def replicate_count(corpus: Corpus, scheme: str, size: int, most: int) -> int:
    if isinstance(corpus.data, Generator):
        return most
    total = len(corpus.data)
    return most if scheme == "nested" and size < total else min(most, total // size)


def samples_of(corpus: Corpus, scheme: str, seed: int, sizes: list[Size], most: int) -> list[Replicate]:
    return [
        Replicate(size, number, _sample(corpus, scheme, seed, size.size, number))
        for size in sizes
        for number in range(replicate_count(corpus, scheme, size.size, most))
    ]


def _sample(corpus: Corpus, scheme: str, seed: int, size: int, replicate: int) -> Sample:
    if isinstance(corpus.data, Generator):
        return Sample(corpus.key, key_of(seed, replicate, None if scheme == "nested" else size), 0, size)
    total = len(corpus.data)
    if size == total:
        return Sample(corpus.key, None, 0, size)
    if scheme == "nested":
        return Sample(corpus.key, key_of(scheme, seed, replicate), 0, size)
    shuffle = key_of(scheme, seed, size)
    if scheme == "shuffled":
        return Sample(corpus.key, shuffle, replicate * size, size)
    return Sample(corpus.key, None, int(_permutation(shuffle, total // size)[replicate]) * size, size)


@lru_cache(maxsize=8)
def _permutation(key: int, length: int) -> Array:
    """The order comes from our own hash, because NumPy does not promise the same shuffle in every version."""
    return np.argsort(combine(key, np.arange(length)))
