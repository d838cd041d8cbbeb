"""Reading a store: Parquet files, and a manifest that says which of them count."""

import os
import re
import shlex
import sys
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from copy import copy
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from learners.data.ragged import Array
from learners.errors import InputError, suggest
from storage.keys import combine
from storage.paths import user_path
from storage.store.checksums import DAMAGED, Checksums
from storage.store.manifest import DATA, MANIFEST, SPARE_MANIFEST, Manifest, Segment, StoredFile
from storage.store.places.bucket import Bucket
from storage.store.places.folder import Folder, Place, StoreError, md5_of
from storage.store.schemas import SHARED_TABLES, SWEEP_TABLES, WHOLE_SAMPLE

Location = str | os.PathLike[str]
DATA_FILE = re.compile(rf"{DATA}/.+-[0-9a-f]{{32}}\.parquet")
SMALL_STORE_BYTES = 50_000_000  # queries check such a store in full, and so notice decay too


def is_remote(location: Location) -> bool:
    scheme, separator, _ = os.fspath(location).partition("://")
    if separator and scheme.lower() != "s3":
        raise InputError(f"A store cannot be on {scheme}://. Give --store a folder, or an s3:// address.")
    return bool(separator)


class DamagedFile(InputError):
    def __init__(self, store: Place, name: str) -> None:
        super().__init__(f"{name} in {store} is damaged or missing. Run the sweep again to recompute what it held.")


class NoManifest(InputError):
    def __init__(self, store: Place) -> None:
        command = f"sweeps check --repair --store {shlex.quote(str(store))}"
        super().__init__(f"{store} has lost its manifest. To rebuild it from the files, run: {command}")


class Store:
    def __init__(self, location: Location, must_exist: bool = True) -> None:
        self.folder: Place = Bucket(os.fspath(location)) if is_remote(location) else Folder(location)
        self._must_exist = must_exist
        self._queryable: set[str] = set()
        self._checksums = Checksums(self.folder)
        self.folder.before_release = lambda: self._checksums.save_in_store(self.manifest.kept_files())
        self.manifest = self._read_manifest()

    def _manifests(self) -> dict[str, Manifest | None]:
        """The manifest and its spare, with None for one that is missing or damaged."""
        # The spare is written second and read first, so that a writer at work never makes it seem the newer.
        contents = {name: self.folder.read(name) or b"" for name in (SPARE_MANIFEST, MANIFEST)}
        parsed = {content: Manifest.parse(content, str(self.folder)) for content in set(contents.values())}
        return {name: parsed[contents[name]] for name in (MANIFEST, SPARE_MANIFEST)}

    def _read_manifest(self) -> Manifest:
        if sound := [manifest for manifest in self._manifests().values() if manifest]:
            return max(sound, key=lambda manifest: manifest.revision)
        if any(map(DATA_FILE.fullmatch, self.folder.listing(DATA))):
            raise NoManifest(self.folder)
        if not self.folder.is_blank():
            raise InputError(f"{self.folder} is not a store. Give --store a store, or a new or empty folder.")
        if self._must_exist:
            raise InputError(f"There is no store at {self.folder}. Run a sweep first, or give --store its folder.")
        return Manifest()

    def faulty_manifests(self) -> dict[str, str]:
        manifests, faults = self._manifests(), {}
        for name, manifest in manifests.items():
            if manifest is None:
                faults[name] = "missing" if self.folder.read(name) is None else "damaged"
        main, spare = manifests.values()
        if main and spare and main.revision < spare.revision:
            faults[MANIFEST] = "older than its spare"
        return faults

    def damaged_files(self, files: Iterable[StoredFile] | None = None, from_memory: bool = False) -> dict[str, str]:
        """The fault of each faulty file: among these, or among all that the manifest lists.

        It reads them all, or `from_memory` only those that have changed since they were written or found sound.
        """
        kept = self.manifest.kept_files()
        faults = self._checksums.faults(kept if files is None else files, from_memory)
        if files is None and not from_memory:
            self._checksums.save_in_cache(kept)
            try:
                self._checksums.mark(name for name, fault in faults.items() if fault == "damaged")
            except (StoreError, InputError) as error:
                print(f"{error} So a run by another user, or elsewhere, may not see this damage.", file=sys.stderr)
        return faults

    def make_queryable(self) -> set[str]:
        """Sees that every file is under `folder.path`, and returns the names of the damaged ones."""
        files = list(self.manifest.files())
        if isinstance(self.folder, Folder):
            damaged = set(self.damaged_files(files, from_memory=not _is_small(files)))
            self._checksums.save_in_cache(self.manifest.kept_files())
        else:
            damaged = self._fetch(files)
        self._queryable = {file.name for file in files} - damaged
        return damaged

    def _fetch(self, files: list[StoredFile]) -> set[str]:
        """Brings the local copy up to date, and returns the names of the files that are damaged at their source."""
        local, damaged = Folder(self.folder.path), set()
        local.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        checksums = Checksums(local)
        lacking = checksums.faults(files, from_memory=not _is_small(files))
        for file in files:
            if file.name in lacking:
                try:
                    local.write(file.name, self._content(file))
                    checksums.note(file.name, local.written[file.name])
                except DamagedFile:
                    damaged.add(file.name)
        checksums.save_in_cache(files)
        for name in local.listing(DATA).keys() - {file.name for file in files} - self.manifest.retired.keys():
            with suppress(FileNotFoundError):
                if time.time() - (local.path / name).stat().st_mtime > 3_600:  # another query may have a newer manifest
                    local.delete(name)
        return damaged

    def without(self, names: Collection[str]) -> "Store":
        """A reader of the same published state, to which these files do not count."""

        def rest(group: Segment) -> Segment:
            return {table: file for table, file in group.items() if file.name not in names}

        store = copy(self)
        store.manifest = self.manifest.model_copy(deep=bool(names))
        if names:
            store.manifest.segments = [rest(segment) for segment in self.manifest.segments]
            for sweep in store.manifest.sweeps.values():
                if rest(sweep.files) != sweep.files:
                    sweep.files = {}
        return store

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
        if user_path(output).resolve().is_relative_to(self.folder.path):
            raise InputError(f"{output} is inside the store. Save it somewhere else.")

    def _content(self, file: StoredFile) -> bytes:
        content = self.folder.read(file.name)
        if content is None or md5_of(content) != file.md5:
            self._checksums.note(file.name, DAMAGED)  # so that the next run does not trust its version
            self._checksums.save_in_cache(self.manifest.kept_files())
            raise DamagedFile(self.folder, file.name)
        return content

    def read_file(self, file: StoredFile, columns: Sequence[str] | None = None) -> pa.Table:
        source = self.folder.path / file.name if file.name in self._queryable else None
        with pa.OSFile(str(source)) if source else pa.BufferReader(self._content(file)) as content:
            rows = pq.ParquetFile(content).read(columns).replace_schema_metadata()
        return _with_later_columns(rows, table_of(file.name), columns)

    def read(
        self, table: str, columns: Sequence[str] | None = None, where: Callable[[pa.Table], pa.Array] | None = None
    ) -> pa.Table:
        """One of the store's own tables. `where` maps a part of it to a mask of the rows to keep."""
        empty = (SHARED_TABLES | SWEEP_TABLES)[table].empty_table()
        parts = (self.read_file(file, columns) for file in self.manifest.files(table))
        kept = [part.filter(where(part)) if where else part for part in parts]
        return pa.concat_tables([empty.select(columns or empty.column_names), *kept])

    def keys_in(self, file: StoredFile, column: str) -> Array:
        return self.read_file(file, [column])[column].to_numpy()


def _is_small(files: list[StoredFile]) -> bool:
    return sum(file.size for file in files) < SMALL_STORE_BYTES


def table_of(file_name: str) -> str:
    return file_name.removeprefix(f"{DATA}/").rpartition("-")[0]


def _with_later_columns(rows: pa.Table, table: str, columns: Sequence[str] | None) -> pa.Table:
    """A column that was added after the file was written reads as NULL."""
    if table not in SHARED_TABLES:
        return rows
    schema = SHARED_TABLES[table]
    wanted = columns or schema.names
    for name in wanted:
        if name not in rows.column_names:
            rows = rows.append_column(schema.field(name), pa.nulls(len(rows), schema.field(name).type))
    return rows.select(wanted)


def pairs_in(rows: pa.Table) -> Array:
    """A key for each row's trial and item."""
    return combine(rows["trial"].to_numpy(), rows["item"].to_numpy())


def is_fit(outcomes: pa.Table) -> Array:
    """Which outcomes are fits that succeeded."""
    return (outcomes["item"].to_numpy() == WHOLE_SAMPLE) & outcomes["error"].is_null().to_numpy()
