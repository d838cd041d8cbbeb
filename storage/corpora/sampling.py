"""Subcorpora. A draw depends on the corpus, scheme, seed, size and replicate, and on nothing else."""

from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from learners.data.ragged import Array
from learners.errors import InputError
from storage.corpora.corpus import Corpus
from storage.corpora.generators import MAX_DRAW, Generator
from storage.corpora.population import Population
from storage.keys import BLANK, combine, key_of, keys_of

CHRONOLOGICAL = "chronological"
SCHEMES = ("shuffled", "contiguous", "nested", CHRONOLOGICAL)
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
"""A Sample in an array, with its key and its number among those of its size.

A whole corpus is not shuffled. Where the scheme shuffles, it still has a shuffle, for learners that hear it in order.
"""

_HASHES_AT_ONCE = 1 << 16


class Sample(NamedTuple):
    """Positions start to start + size of a population, taken in its own order or in a shuffled one.

    For a generated corpus, the shuffle is the key of a fresh draw.
    """

    corpus: int
    shuffle: int | None
    start: int
    size: int

    def rows(self, population: Population, in_order: bool = False) -> Array:
        """Its positions in the data of a corpus that is not generated: rising, or in the order of the shuffle."""
        count = population.count or 0
        if self.start + self.size > count:
            raise IndexError(f"the corpus has no {self.size:,} from {self.start:,} on")
        if self.shuffle is None:
            rows = np.arange(self.start, self.start + self.size)
        else:
            rows = _permutation(self.shuffle, count)[self.start : self.start + self.size]
            rows = rows if in_order else np.sort(rows)
        return rows if population.members is None else population.members[rows]

    def draw(self, data: Any, in_order: bool = False) -> Any:
        """From the whole of the data, with no transform."""
        if isinstance(data, Generator):
            return data.draw(self.shuffle or 0, self.size)
        population = Population(self.corpus, self.corpus, data)
        return population.part(data, self.rows(population, in_order))


class Size(NamedTuple):
    size: int
    fraction: float | None


def sizes_of(
    corpus: Corpus, total: int | None, fractions: list[Fraction] | None, sizes: list[int] | None
) -> list[Size]:
    """`total` is how much of the corpus there is to draw from."""
    if total is None:
        if fractions or max(sizes or [0]) > MAX_DRAW:
            raise InputError(f"{corpus.name} is generated. Give sizes up to {MAX_DRAW:,}, as in sizes = [500, 5000].")
        return [Size(size, None) for size in sizes or [len(corpus.example)]]
    name, unit = corpus.title if corpus.child else corpus.name, corpus.example.unit
    unit += " to draw from" if total < len(corpus.example) else ""
    if sizes:
        if sizes[-1] > total:
            raise InputError(f"sizes: {name} has {total:,} {unit}, not {sizes[-1]:,}. Give less.")
        return [Size(size, size / total) for size in sizes]
    if fractions and total * fractions[0] < 1:
        raise InputError(
            f"fractions: {fractions[0]} of the {total:,} {unit} of {name} is less than one. "
            f'Give fractions of at least "1/{total}".'
        )
    # Fractions that come to one size are one size.
    by_size = {int(total * fraction): float(fraction) for fraction in fractions or DEFAULT_FRACTIONS}
    return [Size(size, fraction) for size, fraction in by_size.items() if size]


def replicate_count(population: Population, scheme: str, size: int, most: int) -> int:
    if (total := population.count) is None:
        return most
    if scheme == CHRONOLOGICAL:
        return 1
    return most if scheme == "nested" and size < total else min(most, total // size)


def samples_of(population: Population, scheme: str, seeds: Array, sizes: list[Size], most: int) -> Array:
    """Returns SAMPLE records, with a row for each seed and a column for each replicate of each size."""
    counts = [replicate_count(population, scheme, size.size, most) for size in sizes]
    samples = np.zeros((len(seeds), sum(counts)), SAMPLE)
    samples["corpus"] = key = population.key
    is_generated, total = population.count is None, population.count or 0

    def by_replicate(*parts: Any) -> Array:
        numbers = np.tile(np.arange(max(counts)), len(seeds))
        return keys_of(parts, seeds.repeat(max(counts)), numbers).reshape(len(seeds), -1)

    if scheme == "nested":
        histories = by_replicate(BLANK, BLANK, None) if is_generated else by_replicate(scheme, BLANK, BLANK)
    for (size, _), count, part in zip(sizes, counts, np.split(samples, np.cumsum(counts), axis=1), strict=False):
        part["size"], part["replicate"] = size, np.arange(count)
        if scheme == CHRONOLOGICAL or (size == total and scheme == "contiguous"):
            part["key"] = key_of(Sample(key, None, 0, size))
            continue
        if scheme == "nested" or is_generated:
            shuffles = histories if scheme == "nested" else by_replicate(BLANK, BLANK, size)
        else:
            shuffles = keys_of([scheme, BLANK, size], seeds)[:, None]
        if size == total:
            part["key"], part["shuffle"] = key_of(Sample(key, None, 0, size)), shuffles[:, :1]
            continue
        if scheme == "contiguous" and not is_generated:
            part["start"] = _first_in_order(shuffles, total // size, count) * size
            keys = keys_of([(key, None, BLANK, size)], part["start"].ravel())
        else:
            part["is_shuffled"], part["shuffle"] = True, shuffles
            if scheme == "shuffled" and not is_generated:
                part["start"] = np.arange(count) * size
            keys = keys_of([(key, BLANK, BLANK, size)], part["shuffle"].ravel(), part["start"].ravel())
        part["key"] = keys.reshape(part.shape)
    return samples


def as_samples(records: Array, in_order: Array | bool = False) -> list[Sample]:
    """`in_order` says of each whether it is for a learner that hears it in order."""
    are_shuffled = records["is_shuffled"] | (in_order & (records["shuffle"] != 0))
    rows = zip(records[["corpus", "shuffle", "start", "size"]].tolist(), are_shuffled.tolist(), strict=True)
    return [
        Sample(corpus, shuffle if is_shuffled else None, start, size)
        for (corpus, shuffle, start, size), is_shuffled in rows
    ]


def history_keys(records: Array) -> Array:
    """Samples with the same key, heard in order, differ only in where they stop."""
    return combine(combine(records["corpus"], records["shuffle"]), records["start"])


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
