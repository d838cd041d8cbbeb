"""Subcorpora. A draw depends on the corpus, scheme, seed, size and replicate, and on nothing else."""

from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from learners.errors import InputError
from learners.ragged import Array
from storage.corpora.catalogue import Corpus
from storage.keys import combine, key_of

SCHEMES = ("shuffled", "contiguous", "nested")
DEFAULT_FRACTIONS = [Fraction(1, 2**halvings) for halvings in range(9, -1, -1)]


class Sample(NamedTuple):
    """Positions start to start + size of a corpus, taken in its own order or in a shuffled one."""

    corpus: int
    shuffle: int | None
    start: int
    size: int

    def draw(self, data: Any) -> Any:
        if self.size == len(data):
            return data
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
    total = len(corpus.data)
    if sizes:
        if sizes[-1] > total:
            raise InputError(f"sizes: {corpus.name} has {total:,} utterances, not {sizes[-1]:,}. Give less.")
        return [Size(size, size / total) for size in sizes]
    smallest = (fractions or DEFAULT_FRACTIONS)[0]
    if total * smallest < 1:
        raise InputError(
            f"fractions: {smallest} of the {total:,} utterances of {corpus.name} is less than one. "
            f'Give fractions of at least "1/{total}".'
        )
    # Fractions that come to one size are one size.
    by_size = {int(total * fraction): float(fraction) for fraction in fractions or DEFAULT_FRACTIONS}
    return [Size(*pair) for pair in by_size.items()]


def replicate_count(corpus: Corpus, scheme: str, size: int, most: int) -> int:
    total = len(corpus.data)
    return most if scheme == "nested" and size < total else min(most, total // size)


def samples_of(corpus: Corpus, scheme: str, seed: int, sizes: list[Size], most: int) -> list[Replicate]:
    return [
        Replicate(size, number, _sample(corpus, scheme, seed, size.size, number))
        for size in sizes
        for number in range(replicate_count(corpus, scheme, size.size, most))
    ]


def _sample(corpus: Corpus, scheme: str, seed: int, size: int, replicate: int) -> Sample:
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
    """From our own hash, because NumPy does not promise the same shuffle in every version."""
    return np.argsort(combine(key, np.arange(length)))
