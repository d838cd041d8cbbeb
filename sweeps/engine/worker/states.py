"""A chain's state as bytes. Reading them builds only arrays and plain containers, since a store may be another's."""

import io
import pickle
import random
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.lib.array_utils import byte_bounds

from sweeps.engine.worker.measurements import Malformed

_ADVICE = "Keep only arrays, numbers and text in it, and lists, tuples and dicts of these"


def packed(state: Any) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, "zstd") as stream:
        writer = _Writer(stream)
        try:
            writer.dump(state)
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise Malformed(f"the chain's state cannot be saved: {error}. {_ADVICE}") from None
    _check_apart(list(writer.arrays.values()))
    return sink.getvalue().to_pybytes()


def unpacked(content: bytes) -> Any:
    with pa.CompressedInputStream(pa.BufferReader(content), "zstd") as stream:
        return _Reader(io.BytesIO(stream.read())).load()


class _Writer(pickle.Pickler):
    def __init__(self, stream: Any) -> None:
        super().__init__(stream, protocol=5)
        self.arrays: dict[int, np.ndarray] = {}

    def persistent_id(self, value: Any) -> None:
        """Is shown every object."""
        if isinstance(value, np.ndarray):
            self.arrays[id(value)] = value
        elif isinstance(value, set | frozenset):
            raise TypeError("a set would come back in another order")
        elif isinstance(value, type) and not _is_allowed(value.__module__, value.__name__):
            raise TypeError(f"it has an object of the class {value.__name__}")


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if not _is_allowed(module, name):
            raise Malformed(f"the chain's state cannot be read back, since it has {name}. {_ADVICE}")
        return super().find_class(module, name)


def _is_allowed(module: str, name: str) -> bool:
    if module.startswith("learners.") and isinstance(ours := getattr(sys.modules.get(module), name, None), type):
        return issubclass(ours, tuple)
    return (module, name) in _plain_names()


@cache
def _plain_names() -> set[tuple[str, str]]:
    """What the pickles of plain things call, which differs between versions of NumPy."""
    names = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            names.add((module, name))
            return super().find_class(module, name)

    arrays = [np.zeros(1), np.zeros(4)[::2], np.zeros(1, object), np.float64(0)]
    containers = [Counter(), defaultdict(), OrderedDict(), deque(), range(1), int, float, list, dict]
    generators = [np.random.default_rng(0), random.Random(0)]
    Recorder(io.BytesIO(pickle.dumps([arrays, containers, generators], protocol=5))).load()
    return names


def _check_apart(arrays: list[np.ndarray]) -> None:
    """An array and a view of it would come back as two arrays, and then a change to one would miss the other."""
    earlier: list[tuple[int, np.ndarray]] = []
    for array in sorted(arrays, key=byte_bounds):
        start, end = byte_bounds(array)
        earlier = [(last, other) for last, other in earlier if last > start]
        if any(np.shares_memory(array, other) for _, other in earlier):
            raise Malformed("the chain's state has an array and a view of it. Keep one, or make a copy")
        earlier.append((end, array))
