"""Reading a store: Parquet files, and a manifest that says which of them count."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from learners.data.ragged import Array
from learners.errors import InputError, suggest
from storage.store.bucket import Bucket
from storage.store.folder import Folder, Place, md5_of
from storage.store.manifest import MANIFEST, SPARE_MANIFEST, Manifest, Segment, StoredFile
from storage.store.schemas import SHARED_TABLES, SWEEP_TABLES, WHOLE_SAMPLE

Location = str | os.PathLike[str]
DATA = "data"
MAX_BYTES_CHECKED_FOR_QUERIES = 250_000_000


def is_remote(location: Location) -> bool:
    scheme, separator, _ = os.fspath(location).partition("://")
    if separator and scheme.lower() != "s3":
        raise InputError(f"A store cannot be on {scheme}://. Give --store a folder, or an s3:// address.")
    return bool(separator)


class DamagedFile(InputError):
    def __init__(self, store: Place, name: str) -> None:
        super().__init__(f"{name} in {store} is damaged or missing. Run the sweep again to recompute what it held.")


class Store:
    def __init__(self, location: Location, must_exist: bool = True) -> None:
        self.folder: Place = Bucket(os.fspath(location)) if is_remote(location) else Folder(location)
        self._must_exist = must_exist
        self._queryable: set[str] = set()
        self.manifest = self._read_manifest()

    def _read_manifest(self) -> Manifest:
        for name in (MANIFEST, SPARE_MANIFEST):
            if manifest := Manifest.parse(self.folder.read(name) or b"", str(self.folder)):
                return manifest
        if not self.folder.is_blank():
            raise InputError(f"{self.folder} is not a store. Give --store a store, or a new or empty folder.")
        if self._must_exist:
            raise InputError(f"There is no store at {self.folder}. Run a sweep first, or give --store its folder.")
        return Manifest()

    def damaged_manifests(self) -> dict[str, str]:
        contents = {name: self.folder.read(name) for name in (MANIFEST, SPARE_MANIFEST)}
        return {
            name: "missing" if content is None else "damaged"
            for name, content in contents.items()
            if not Manifest.parse(content or b"", str(self.folder))
        }

    def damaged_files(self) -> dict[str, str]:
        listing, faults = self.folder.listing(DATA), {}
        for file in self.manifest.files():
            if file.name not in listing:
                faults[file.name] = "missing"
            elif listing[file.name].md5 != file.md5 and md5_of(self.folder.read(file.name) or b"") != file.md5:
                faults[file.name] = "damaged"
        return faults

    def make_queryable(self) -> None:
        """Sees that every file is under `folder.path`. In a large store, only sizes are checked."""
        files = list(self.manifest.files())
        is_small = sum(file.size for file in files) < MAX_BYTES_CHECKED_FOR_QUERIES
        local = self.folder if isinstance(self.folder, Folder) else Folder(self.folder.path)
        if local is not self.folder:
            local.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        present = local.listing(DATA)
        for file in files:
            if file.name not in self._queryable:
                is_sound = file.name in present and present[file.name].size == file.size
                if not is_sound or (is_small and md5_of(local.read(file.name) or b"") != file.md5):
                    local.write(file.name, self._content(file))
                self._queryable.add(file.name)
        if local is not self.folder:
            for name in present.keys() - self._queryable - self.manifest.retired.keys():
                if time.time() - (local.path / name).stat().st_mtime > 3_600:  # another query may have a newer manifest
                    local.delete(name)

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

    def _content(self, file: StoredFile) -> bytes:
        content = self.folder.read(file.name)
        if content is None or md5_of(content) != file.md5:
            raise DamagedFile(self.folder, file.name)
        return content

    def read_file(self, file: StoredFile, columns: Sequence[str] | None = None) -> pa.Table:
        source = self.folder.path / file.name if file.name in self._queryable else None
        with pa.OSFile(str(source)) if source else pa.BufferReader(self._content(file)) as content:
            return pq.ParquetFile(content).read(columns)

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
