"""Reading a store: Parquet files, and a manifest that says which of them count."""

import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from learners.errors import InputError, suggest
from learners.ragged import Array
from storage.folder import Folder
from storage.manifest import MANIFEST, Manifest, Segment, StoredFile
from storage.schemas import SHARED_TABLES, SWEEP_TABLES, WHOLE_SAMPLE

Location = str | os.PathLike[str]


class DamagedFile(InputError):
    def __init__(self, store: Folder, file: StoredFile) -> None:
        super().__init__(
            f"{file.name} in {store} is damaged or missing. Run the sweep again to recompute what it held."
        )


class Store:
    def __init__(self, location: Location, must_exist: bool = True) -> None:
        self.folder = Folder(location)
        self._must_exist = must_exist
        self.manifest = self._read_manifest()

    def _read_manifest(self) -> Manifest:
        if (content := self.folder.read(MANIFEST)) is not None:
            return Manifest.parse(content, str(self.folder))
        if not self.folder.is_blank():
            raise InputError(f"{self.folder} is not a store. Give --store a store, or a new or empty folder.")
        if self._must_exist:
            raise InputError(f"There is no store at {self.folder}. Run a sweep first, or give --store its folder.")
        return Manifest()

    def refresh(self) -> bool:
        """Catches up with a writer, and says whether anything changed."""
        previous, self.manifest = self.manifest, self._read_manifest()
        return previous != self.manifest

    def sweep_named(self, name: str | None) -> str:
        names = list(self.manifest.sweeps)
        if name is None and len(names) == 1:
            return names[0]
        if name is None:
            raise InputError(f"{self.folder} holds {len(names)} sweeps, so name one. {suggest('', names)}")
        if name not in names:
            raise InputError(f'{self.folder} has no sweep "{name}". {suggest(name, names)}')
        return name

    def check_outside(self, output: Path) -> None:
        if output.resolve().is_relative_to(self.folder.path):
            raise InputError(f"{output} is inside the store. Save it somewhere else.")

    def read_file(self, file: StoredFile, columns: Sequence[str] | None = None) -> pa.Table:
        content = self.folder.read(file.name)
        if content is None or zlib.crc32(content) != file.crc32:
            raise DamagedFile(self.folder, file)
        return pq.ParquetFile(pa.BufferReader(content)).read(columns)

    def read(self, table: str, columns: Sequence[str] | None = None, where: Any = None) -> pa.Table:
        """One of the store's own tables. `where` maps a part of it to a mask of the rows to keep."""
        empty = (SHARED_TABLES | SWEEP_TABLES)[table].empty_table()
        parts = (self.read_file(file, columns) for file in self.manifest.files(table))
        kept = [part.filter(where(part)) if where else part for part in parts]
        return pa.concat_tables([empty.select(columns or empty.column_names), *kept])


def is_fit(outcomes: pa.Table) -> Array:
    """Which outcomes are fits that succeeded."""
    return (outcomes["item"].to_numpy() == WHOLE_SAMPLE) & outcomes["error"].is_null().to_numpy()


class FitReader:
    """Fetches stored fits. It keeps the last segments read, so ask in the order of `position`."""

    KEPT_SEGMENTS = 4

    def __init__(self, store: Store) -> None:
        self._store = store
        self._loaded: dict[str, dict[str, tuple[pa.Table, dict[int, range]]]] = {}
        self._index()

    def _index(self) -> None:
        self._segments = [segment for segment in self._store.manifest.segments if "outcomes" in segment]
        self._positions: dict[int, int] = {}
        for position, segment in enumerate(self._segments):
            outcomes = self._store.read_file(segment["outcomes"], ["trial", "item", "error"])
            self._positions |= dict.fromkeys(outcomes["trial"].to_numpy()[is_fit(outcomes)].tolist(), position)

    def position(self, trial: int) -> int:
        return self._positions[trial]

    def tables(self, trial: int) -> dict[str, pa.Table]:
        """By table id."""
        if self._segments[self._positions[trial]] not in self._store.manifest.segments:
            self._index()  # it has been merged into another
        loaded = self._load(self._segments[self._positions[trial]])
        # take copies, where a slice would carry its whole segment to the worker.
        return {name: table.take(np.array(rows.get(trial, ()), np.int64)) for name, (table, rows) in loaded.items()}

    def _load(self, segment: Segment) -> dict[str, tuple[pa.Table, dict[int, range]]]:
        name = segment["outcomes"].name
        loaded = self._loaded.pop(name, None) or {
            table: _with_rows_by_trial(self._store.read_file(file))
            for table, file in segment.items()
            if table not in SHARED_TABLES
        }
        self._loaded = dict([*self._loaded.items(), (name, loaded)][-self.KEPT_SEGMENTS :])
        return loaded


def _with_rows_by_trial(table: pa.Table) -> tuple[pa.Table, dict[int, range]]:
    trials, starts, counts = np.unique(table["trial"].to_numpy(), return_index=True, return_counts=True)
    rows = map(range, starts.tolist(), (starts + counts).tolist())
    return table.combine_chunks(), dict(zip(trials.tolist(), rows, strict=True))
