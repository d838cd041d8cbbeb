"""What a name meant before another spec replaced it, and bringing that back."""

import time

import pyarrow as pa

from learners.errors import InputError, suggest
from storage.store.manifest import EarlierSweep, Manifest, Segment, SweepRecord
from storage.store.reader import Store
from storage.store.writer import Writer
from storage.upkeep.damage import is_complete


def recorded(store: Store, files: Segment) -> Manifest | None:
    """The manifest of one sweep that its file "record" holds."""
    return Manifest.parse(store.read_file(files["record"])["manifest"][0].as_py().encode(), str(store.folder))


def record_of(store: Store, earlier: EarlierSweep) -> SweepRecord:
    alone = recorded(store, earlier.files)
    assert alone, "a file with the right checksum is as it was written"
    return alone.sweeps[earlier.name]


def earlier_sweeps(store: Store, name: str) -> list[EarlierSweep]:
    """The latest comes first."""
    return [each for each in reversed(store.manifest.earlier) if each.name == name]


def are_related(one: SweepRecord, other: SweepRecord) -> bool:
    """Whether one looks like an edit of the other, and not like another study with the same name."""
    if one.origin and other.origin and one.origin != other.origin:
        return False
    corpora, other_corpora = ({corpus["name"] for corpus in each.corpora} for each in (one, other))
    return bool(corpora & other_corpora and one.learners.keys() & other.learners.keys())


def restore(writer: Writer, name: str, steps_back: int, new_name: str) -> None:
    history = earlier_sweeps(writer, name)
    if not history:
        replaced = {each.name for each in writer.manifest.earlier}
        raise InputError(f'{writer.folder} has no earlier sweep "{name}". {suggest(name, sorted(replaced))}')
    if steps_back > len(history):
        raise InputError(f'"{name}" goes back {len(history)}, not {steps_back}. See `sweeps history`.')
    if new_name != name and new_name in writer.manifest.sweeps:
        raise InputError(f'There is a sweep "{new_name}" already. Give --as a new name.')
    earlier = history[steps_back - 1]
    files = {table: file for table, file in earlier.files.items() if table != "record"}
    tables = {table: _renamed(writer.read_file(file), new_name) for table, file in files.items()}
    record = record_of(writer, earlier)
    if is_complete(writer, record):
        record.finished = record.finished or time.time()
    writer.manifest.earlier.remove(earlier)
    writer.retire(earlier.files)
    writer.define(new_name, record, tables, {})


def _renamed(rows: pa.Table, name: str) -> pa.Table:
    return rows.set_column(rows.column_names.index("sweep"), "sweep", pa.repeat(name, len(rows)))
