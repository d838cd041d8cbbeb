"""The one writer of a store. A kill at any moment leaves the last published state whole."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import pyarrow as pa

from storage.store.encoding import Encoded, Rows, encoded_segment
from storage.store.manifest import (
    DATA,
    MANIFEST,
    SPARE_MANIFEST,
    EarlierSweep,
    Manifest,
    Segment,
    SweepRecord,
    TableColumns,
)
from storage.store.places.folder import PARTIAL, DiskFull
from storage.store.reader import DATA_FILE, Location, Store
from storage.store.schemas import RECORD

FLUSH_SECONDS = 1.0
# A manifest that takes longer than this to write is written less often, by up to that factor.
USUAL_PUBLISHING_SECONDS, MAX_SLOWNESS = 0.05, 20
MAX_PENDING_BYTES = 64_000_000
SMALL_SEGMENT_BYTES = 500_000
# Rows that compress well take far more room in memory than on disk, and a file is read whole.
SMALL_SEGMENT_ROWS, MAX_MERGED_ROWS = 100_000, 500_000
SEGMENTS_PER_MERGE = 24
RETIREMENT_SECONDS = 3_600


class Writer(Store):
    def __init__(self, location: Location) -> None:
        super().__init__(location, must_exist=False)
        self._pending: dict[str, list[pa.Table]] = defaultdict(list)
        self._pending_bytes = 0
        self._written: list[Segment] = []  # and not yet published
        self._spent: list[str] = []
        self._flushed, self._slowness = time.monotonic(), 1.0

    @contextmanager
    def writing(self) -> Iterator["Writer"]:
        with self.folder.exclusive():
            # Listed before the manifest is claimed, so that none can be a later writer's.
            found = self.folder.listing(DATA)
            self.refresh()
            if self.folder.lock_can_lapse:
                self.publish()  # after this, an earlier writer whose lease has lapsed can publish nothing
            for name in found:
                if DATA_FILE.match(name) and name.endswith(PARTIAL):  # a write that never finished
                    self.folder.delete(name)
            try:
                yield self
            finally:
                self.flush()

    def define(
        self, name: str, record: SweepRecord, tables: Mapping[str, Rows], fit_tables: Mapping[str, TableColumns]
    ) -> None:
        """Makes the name mean this spec. What it meant before can still be restored."""
        self.manifest.fit_tables |= fit_tables
        previous = self.manifest.sweeps.get(name)
        # Later than what it replaces, whatever this machine's clock says.
        record.defined = max(time.time(), previous.defined + 0.001 if previous else 0)
        record.files = self.write_segment(tables)
        self.write_record(name, record)
        self.place(name, record)
        self.publish()

    def write_record(self, name: str, record: SweepRecord) -> None:
        fit_tables = {key: table for key, table in self.manifest.fit_tables.items() if key in record.fit_tables}
        alone = Manifest(sweeps={name: record}, fit_tables=fit_tables).model_dump_json()
        record.files = record.files | self.write_segment({"record": pa.table([[alone]], schema=RECORD)})

    def place(self, name: str, record: SweepRecord) -> None:
        """Lists a record among those of its name. The latest counts, and no two have one key."""
        manifest = self.manifest
        records = [record, manifest.sweeps[name]] if name in manifest.sweeps else [record]
        records.sort(key=lambda each: (bool(each.files), each.defined))
        manifest.sweeps[name] = latest = records.pop()
        earlier = [
            EarlierSweep(name=name, key=each.key, defined=each.defined, files=each.files)
            for each in records
            if each.files
        ]
        seen, kept = {(name, latest.key)}, []
        for each in sorted([*manifest.earlier, *earlier], key=lambda each: -each.defined):
            if (each.name, each.key) in seen:
                self.retire(each.files)
            else:
                seen.add((each.name, each.key))
                kept.append(each)
        manifest.earlier = kept[::-1]

    def add(self, tables: Mapping[str, pa.Table], segments: Iterable[Iterable[Encoded]] = ()) -> None:
        """Takes rows that belong together, and segments that are encoded already. Publishes when it is time."""
        for files in segments:
            self._written.append(self._write_encoded(files))
        for name, table in tables.items():
            self._pending[name].append(table)
            self._pending_bytes += table.get_total_buffer_size()
        if self._pending_bytes > MAX_PENDING_BYTES:
            self._write_pending()
        self.flush_if_due()

    def delete_once_published(self, names: Iterable[str]) -> None:
        """Deletes these files when all that has been added so far is safe."""
        self._spent += names

    def flush_if_due(self) -> None:
        if time.monotonic() - self._flushed > FLUSH_SECONDS * self._slowness:
            self.flush()

    def flush(self) -> None:
        self._write_pending()
        written, self._written = self._written, []
        if written:
            self.manifest.segments += written
            started = time.monotonic()
            self.publish()
            self._slowness = min(max(1, (time.monotonic() - started) / USUAL_PUBLISHING_SECONDS), MAX_SLOWNESS)
            self._merge_small_segments()
        while self._spent:
            self.folder.delete(self._spent.pop())
        self._flushed = time.monotonic()

    def _write_pending(self) -> None:
        pending, self._pending, self._pending_bytes = self._pending, defaultdict(list), 0
        if pending:
            self._written.append(self._write_joined(pending))

    def _merge_small_segments(self) -> None:
        """Queries slow down with the number of files."""
        small = [
            segment
            for segment in self.manifest.segments
            if sum(file.size for file in segment.values()) < SMALL_SEGMENT_BYTES
            and _row_count(segment) < SMALL_SEGMENT_ROWS
        ][:SEGMENTS_PER_MERGE]
        if len(small) < SEGMENTS_PER_MERGE:
            return
        while sum(map(_row_count, small)) > MAX_MERGED_ROWS:
            small.pop()
        parts = defaultdict(list)
        for segment in small:
            for name, file in segment.items():
                parts[name].append(self.read_file(file))
        self.replace_segments(small, [self._write_joined(parts)])

    def replace_segments(self, old: list[Segment], new: list[Segment]) -> None:
        self.manifest.segments = [segment for segment in self.manifest.segments if segment not in old] + new
        for segment in old:
            self.retire(segment)
        self.publish()

    def _write_joined(self, parts: Mapping[str, list[pa.Table]]) -> Segment:
        return self.write_segment({name: pa.concat_tables(tables) for name, tables in parts.items()})

    def write_segment(self, tables: Mapping[str, Rows]) -> Segment:
        return self._write_encoded(encoded_segment(tables))

    def _write_encoded(self, files: Iterable[Encoded]) -> Segment:
        segment: Segment = {}
        try:
            for table, file, content in files:
                self.folder.write(file.name, content.to_pybytes())
                segment[table] = file
        except DiskFull:
            for file in segment.values():
                self.folder.delete(file.name)
            raise
        return segment

    def retire(self, segment: Segment) -> None:
        self.manifest.retired |= {file.name: time.time() for file in segment.values()}

    def publish(self) -> None:
        oldest = time.time() - RETIREMENT_SECONDS
        # Deleted while they are still listed: a file that the manifest does not know is kept for good.
        for name in [name for name, when in self.manifest.retired.items() if when <= oldest]:
            self.folder.delete(name)
            del self.manifest.retired[name]
        self.manifest.revision += 1
        content = self.manifest.model_dump_json().encode()
        for name in (MANIFEST, SPARE_MANIFEST):
            self.folder.write(name, content)

    def remove_retired_files(self) -> None:
        """Deletes them at once, even from under a running query."""
        for name in self.manifest.retired:
            self.folder.delete(name)
        self.manifest.retired = {}

    def bytes_used(self) -> int:
        return sum(file.size for file in self.folder.listing(DATA).values())


def _row_count(segment: Segment) -> int:
    return sum(file.rows for file in segment.values())
