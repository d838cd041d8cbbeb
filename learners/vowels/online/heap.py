"""Records that never change, so that particles share them and a copy of a lexicon is one number.

A record is an address in one array. Its cells start there, the addresses of other records first. The two cells before
it say how many are addresses, and how many it has. A table from small numbers to records is a tree of them.
"""

from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array
from learners.kernels.compiler import inlined, kernel

HEADER = 2
ADDRESSES, SIZE = -2, -1  # where a record's header is, from its address
BRANCHES = 8
NODE = 1 + BRANCHES  # a table's cells: the entry for the key that leads to it, and its branches
NOTHING = HEADER  # a record of no size. Cells follow it all the same, so that it also reads as an empty table
FIRST_FREE = NOTHING + NODE
MOST_CELLS = 2**31 - 1
LEAST_CELLS = 2**16
ROOM_PER_LIVE_CELL = 2  # so that collecting costs a constant for each cell that is written


class Heap(NamedTuple):
    cells: Array
    top: Array  # (1,) no cell from this one on is in use


def empty_heap(size: int = LEAST_CELLS) -> Heap:
    cells = np.zeros(size, np.int32)
    cells[NOTHING:FIRST_FREE] = NOTHING
    return Heap(cells, np.array([FIRST_FREE]))


def with_room(heap: Heap, roots: Array, needed: int) -> Heap:
    """A heap with this many free cells, and only the records that the roots lead to. It changes the roots."""
    if heap.top[0] + needed <= len(heap.cells):
        return heap
    kept = empty_heap(len(heap.cells))
    _collect(heap, kept, roots)
    live = int(kept.top[0])
    if ROOM_PER_LIVE_CELL * live + needed <= len(kept.cells):
        return kept
    if ROOM_PER_LIVE_CELL * live + needed > MOST_CELLS:
        raise MemoryError("the particles' lexicons are too large. Use fewer particles")
    cells = np.zeros(min((ROOM_PER_LIVE_CELL + 1) * live + 2 * needed, MOST_CELLS), np.int32)
    cells[:live] = kept.cells[:live]
    return kept._replace(cells=cells)


@inlined
def new_record(heap: Heap, addresses: int, size: int, source: int, copied: int) -> int:
    """Returns a record whose first cells are those of another."""
    record = heap.top[0] + HEADER
    heap.top[0] = record + size
    heap.cells[record + ADDRESSES] = addresses
    heap.cells[record + SIZE] = size
    for cell in range(copied):
        heap.cells[record + cell] = heap.cells[source + cell]
    return record


@inlined
def look_up(heap: Heap, table: int, key: int) -> int:
    while key:
        table = heap.cells[table + 1 + (key - 1) % BRANCHES]
        key = (key - 1) // BRANCHES
    return heap.cells[table]


@inlined
def with_entry(heap: Heap, table: int, key: int, record: int) -> int:
    """Returns a table that differs in one entry. Only the way to that is copied."""
    table = node = new_record(heap, NODE, NODE, table, NODE)
    while key:
        branch = node + 1 + (key - 1) % BRANCHES
        node = new_record(heap, NODE, NODE, heap.cells[branch], NODE)
        heap.cells[branch] = node
        key = (key - 1) // BRANCHES
    heap.cells[node] = record
    return table


@inlined
def cells_for_entry(key: int) -> int:
    cells = HEADER + NODE
    while key:
        cells += HEADER + NODE
        key = (key - 1) // BRANCHES
    return cells


@kernel
def _collect(old: Heap, new: Heap, roots: Array) -> None:
    """Cheney's algorithm: the records that have been moved are the queue of those to look into."""
    for root in range(len(roots)):
        roots[root] = _moved(old, new, roots[root])
    record = FIRST_FREE + HEADER
    while record <= new.top[0]:
        for cell in range(record, record + new.cells[record + ADDRESSES]):
            new.cells[cell] = _moved(old, new, new.cells[cell])
        record += new.cells[record + SIZE] + HEADER


@inlined
def _moved(old: Heap, new: Heap, record: int) -> int:
    """The header of a record that has moved holds its new address, negated."""
    if record == NOTHING:
        return record
    if old.cells[record + ADDRESSES] >= 0:
        start, size = new.top[0] + HEADER, old.cells[record + SIZE]
        for cell in range(-HEADER, size):
            new.cells[start + cell] = old.cells[record + cell]
        new.top[0] = start + size
        old.cells[record + ADDRESSES] = -start
    return -old.cells[record + ADDRESSES]
