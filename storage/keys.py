"""64-bit keys that name work by its content."""

import dataclasses
import hashlib
import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from learners.data.ragged import Array

_ADDED = "added"


def added_field(old_behaviour: Any) -> Any:
    """A field that a dataclass gains after its keys were released. At this default it is left out of them."""
    return dataclasses.field(default=old_behaviour, metadata={_ADDED: True})


def key_of(*parts: Any) -> int:
    """A key for JSON values, dataclasses and arrays."""
    text = json.dumps(parts, sort_keys=True, default=_as_json)
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def _as_json(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        wide = value.astype("<f8" if value.dtype.kind == "f" else "<i8")
        return [value.shape, hashlib.blake2b(wide.tobytes()).hexdigest()]
    return {
        field.name: getattr(value, field.name)
        for field in dataclasses.fields(value)
        if not _keeps_old_behaviour(field, getattr(value, field.name))
    }


def _keeps_old_behaviour(field: dataclasses.Field, value: Any) -> bool:
    return _ADDED in field.metadata and not isinstance(value, np.ndarray) and value == field.default


def combine(keys: Array | int, others: Array | int) -> Array:
    """Makes a key of each pair of keys, a whole array at a time."""
    return _scramble(_scramble(np.array(keys, np.uint64, ndmin=1)) ^ np.asarray(others, np.uint64))


def concatenated(keys: Iterable[Array]) -> Array:
    """The keys of all these arrays, of which there may be none."""
    return np.concatenate([np.empty(0, np.uint64), *keys])


def _scramble(x: Array) -> Array:
    """SplitMix64: a one-to-one map in which every input bit reaches every output bit."""
    x = x + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))
