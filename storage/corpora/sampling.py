"""Subcorpora. A draw depends on the corpus, scheme, seed, size and replicate, and on nothing else."""

from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from learners.data.ragged import Array
from learners.data.utterances import Utterances
from learners.errors import InputError
from learners.kernels.gather import taken
from storage.corpora.corpus import Corpus
from storage.corpora.generators import MAX_DRAW, Generator
from storage.keys import BLANK, combine, key_of, keys_of

SCHEMES = ("shuffled", "contiguous", "nested")
DEFAULT_FRACTIONS = [Fraction(1, 2**halvings) for halvings in range(9, -1, -1)]
SAMPLE = np.dtype(
    [
        ("key", np.uint64),
        ("corpus", np.uint64),
        ("shuffle", np.uint64),
        ("start", np.int32),
        ("size", np.int32),
        ("replicate", np.int32),
        ("is_shuffled", bool),
    ]
)
"""A Sample in an array, with its key and its number among those of its size."""

_HASHES_AT_ONCE = 1 << 16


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
        if self.start + self.size > len(data):
            raise IndexError(f"the corpus has no {self.size:,} from {self.start:,} on")
        if self.shuffle is None:
            positions = np.arange(self.start, self.start + self.size)
        else:
            positions = np.sort(_permutation(self.shuffle, len(data))[self.start : self.start + self.size])
        return taken(data, positions) if isinstance(data, Utterances) else data.take(positions)


class Size(NamedTuple):
    size: int
    fraction: float | None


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


def samples_of(corpus: Corpus, scheme: str, seeds: Array, sizes: list[Size], most: int) -> Array:
    """Returns SAMPLE records, with a row for each seed and a column for each replicate of each size."""
    counts = [replicate_count(corpus, scheme, size.size, most) for size in sizes]
    samples = np.zeros((len(seeds), sum(counts)), SAMPLE)
    samples["corpus"] = corpus.key
    is_generated = isinstance(corpus.data, Generator)
    total = 0 if isinstance(corpus.data, Generator) else len(corpus.data)

    def by_replicate(*parts: Any) -> Array:
        numbers = np.tile(np.arange(max(counts)), len(seeds))
        return keys_of(parts, seeds.repeat(max(counts)), numbers).reshape(len(seeds), -1)

    if scheme == "nested":
        histories = by_replicate(BLANK, BLANK, None) if is_generated else by_replicate(scheme, BLANK, BLANK)
    for (size, _), count, part in zip(sizes, counts, np.split(samples, np.cumsum(counts), axis=1), strict=False):
        part["size"], part["replicate"] = size, np.arange(count)
        if size == total:
            part["key"] = key_of(Sample(corpus.key, None, 0, size))
            continue
        if scheme == "nested" or is_generated:
            shuffles = histories if scheme == "nested" else by_replicate(BLANK, BLANK, size)
        else:
            shuffles = keys_of([scheme, BLANK, size], seeds)[:, None]
        if scheme == "contiguous" and not is_generated:
            part["start"] = _first_in_order(shuffles, total // size, count) * size
            keys = keys_of([(corpus.key, None, BLANK, size)], part["start"].ravel())
        else:
            part["is_shuffled"], part["shuffle"] = True, shuffles
            if scheme == "shuffled" and not is_generated:
                part["start"] = np.arange(count) * size
            keys = keys_of([(corpus.key, BLANK, BLANK, size)], part["shuffle"].ravel(), part["start"].ravel())
        part["key"] = keys.reshape(part.shape)
    return samples


def as_samples(records: Array) -> list[Sample]:
    return [
        Sample(corpus, shuffle if is_shuffled else None, start, size)
        for _, corpus, shuffle, start, size, _, is_shuffled in records.tolist()
    ]


def _first_in_order(shuffles: Array, length: int, count: int) -> Array:
    """The first positions of the order of each of these shuffles (n, 1).

    The order comes from our own hash, because NumPy does not promise the same shuffle in every version.
    """
    step = 1 + _HASHES_AT_ONCE // length
    parts = (shuffles[start : start + step] for start in range(0, len(shuffles), step))
    return np.concatenate([np.argsort(combine(part, np.arange(length)))[:, :count].copy() for part in parts])


@lru_cache(maxsize=8)
def _permutation(shuffle: int, length: int) -> Array:
    """A run sends the short trials of one shuffle in a row, so a few of these are enough to keep."""
    return _first_in_order(np.array([[shuffle]], np.uint64), length, length)[0]
