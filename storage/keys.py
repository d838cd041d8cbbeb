"""64-bit keys that name work by its content."""

import dataclasses
import hashlib
import json
import uuid
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from learners.data.fields import keeps_old_behaviour
from learners.data.ragged import Array

BLANK = f"blank {uuid.uuid4()}"
"""Marks a place that `keys_of` fills. No text of a user's can be the same."""

_ROWS_AT_ONCE, _KEYS_AT_ONCE = 1 << 15, 1 << 20


def key_of(*parts: Any) -> int:
    """A key for JSON values, dataclasses and arrays."""
    return int.from_bytes(hashlib.blake2b(_spelt(parts).encode(), digest_size=8).digest())


def keys_of(parts: Sequence[Any], *columns: Array) -> Array:
    """What `key_of(*parts)` gives with each row of the columns in place of the BLANKs, several times as quickly.

    A column has whole numbers. Where it is a matrix, each of its rows stands as an array.
    """
    template, digests = _spelt(parts).replace("%", "%%").replace(_spelt(BLANK), "%s"), bytearray()
    for start in range(0, len(columns[0]), _ROWS_AT_ONCE):
        chunks = [column[start : start + _ROWS_AT_ONCE] for column in columns]
        rows = zip(*(chunk.tolist() if chunk.ndim == 1 else _spelt_rows(chunk) for chunk in chunks), strict=True)
        digests += b"".join([hashlib.blake2b((template % row).encode(), digest_size=8).digest() for row in rows])
    return np.frombuffer(digests, ">u8").astype(np.uint64)


def key_of_pairs(first: Any, pairs: Array) -> int:
    """What `key_of(first, pairs.tolist())` gives, without holding that list."""
    digest = hashlib.blake2b(f"[{_spelt(first)}, [".encode(), digest_size=8)
    for start in range(0, len(pairs), _ROWS_AT_ONCE):
        chunk = pairs[start : start + _ROWS_AT_ONCE]
        text = ", [%d, %d]" * len(chunk) % tuple(chunk.ravel().tolist())
        digest.update((text if start else text.removeprefix(", ")).encode())
    digest.update(b"]]")
    return int.from_bytes(digest.digest())


def _spelt(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=_as_json)


def _spelt_rows(matrix: Array) -> list[str]:
    return [f'[[{len(row)}], "{hashlib.blake2b(row).hexdigest()}"]' for row in np.ascontiguousarray(matrix, "<i8")]


def _as_json(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind == "U":
        return value.tolist()
    if isinstance(value, np.ndarray):
        wide = value.astype("<f8" if value.dtype.kind == "f" else "<i8")
        return [value.shape, hashlib.blake2b(wide.tobytes()).hexdigest()]
    return {
        field.name: getattr(value, field.name)
        for field in dataclasses.fields(value)
        if not keeps_old_behaviour(field, getattr(value, field.name))
    }


def combine(keys: Array | int, others: Array | int) -> Array:
    """Makes a key of each pair of keys, a whole array at a time."""
    return _scramble(_scramble(np.array(keys, np.uint64, ndmin=1)) ^ np.asarray(others, np.uint64))


def concatenated(keys: Iterable[Array]) -> Array:
    """The keys of all these arrays, of which there may be none."""
    return np.concatenate([np.empty(0, np.uint64), *keys])


def positions_among(ordered: Array, keys: Array) -> Array:
    """The position of each key among distinct keys in rising order, or −1."""
    positions = np.full(len(keys), -1, np.int32)
    for start in range(0, len(keys) if len(ordered) else 0, _KEYS_AT_ONCE):
        order = start + np.argsort(keys[start : start + _KEYS_AT_ONCE])  # in order, for the cache
        found = np.minimum(np.searchsorted(ordered, keys[order]), len(ordered) - 1)
        positions[order] = np.where(ordered[found] == keys[order], found, -1)
    return positions


def is_among(keys: Array, ordered: Array) -> Array:
    return positions_among(ordered, keys) >= 0


def run_starts(values: Array) -> Array:
    """Whether each value differs from the one before."""
    is_start = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_start[1:])
    return is_start


def _scramble(x: Array) -> Array:
    """SplitMix64: a one-to-one map in which every input bit reaches every output bit."""
    x = x + np.uint64(0x9E3779B97F4A7C15)
    x ^= x >> np.uint64(30)
    x *= np.uint64(0xBF58476D1CE4E5B9)
    x ^= x >> np.uint64(27)
    x *= np.uint64(0x94D049BB133111EB)
    x ^= x >> np.uint64(31)
    return x
