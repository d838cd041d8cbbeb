"""The one writer of a store. A kill at any moment leaves the last published state whole."""

import json
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from storage.store.folder import PARTIAL, DiskFull, md5_of
from storage.store.manifest import (
    MANIFEST,
    SPARE_MANIFEST,
    EarlierSweep,
    Manifest,
    Segment,
    StoredFile,
    SweepRecord,
    TableColumns,
)
from storage.store.reader import DATA, DATA_FILE, Location, Store
from storage.store.schemas import KEY, RECORD

FLUSH_SECONDS = 1.0
FLUSH_BYTES = 64_000_000
SMALL_SEGMENT_BYTES = 500_000
SEGMENTS_PER_MERGE = 24
RETIREMENT_SECONDS = 3_600
SIBLINGS = b"written with"  # in a file's metadata: the tables of its segment, so that a repair can tell it is whole


class Writer(Store):
    def __init__(self, location: Location) -> None:
        super().__init__(location, must_exist=False)
        self._pending: dict[str, list[pa.Table]] = defaultdict(list)
        self._pending_bytes = 0
        self._flushed = time.monotonic()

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
        self, name: str, record: SweepRecord, tables: Mapping[str, pa.Table], fit_tables: Mapping[str, TableColumns]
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

    def add(self, tables: Mapping[str, pa.Table]) -> None:
        """Takes rows that belong together, and publishes what has waited long enough."""
        for name, table in tables.items():
            self._pending[name].append(table)
            self._pending_bytes += table.nbytes
        self.flush_if_due()

    def flush_if_due(self) -> None:
        if self._pending_bytes > FLUSH_BYTES or time.monotonic() - self._flushed > FLUSH_SECONDS:
            self.flush()

    def flush(self) -> None:
        pending, self._pending, self._pending_bytes = self._pending, defaultdict(list), 0
        if pending:
            self.manifest.segments.append(self._write_joined(pending))
            self.publish()
            self._merge_small_segments()
        self._flushed = time.monotonic()

    def _merge_small_segments(self) -> None:
        """Queries slow down with the number of files."""
        small = [
            segment
            for segment in self.manifest.segments
            if sum(file.size for file in segment.values()) < SMALL_SEGMENT_BYTES
        ][:SEGMENTS_PER_MERGE]
        if len(small) < SEGMENTS_PER_MERGE:
            return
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

    def write_segment(self, tables: Mapping[str, pa.Table]) -> Segment:
        """The files share an id. The outcomes go last, so a segment that a kill cut short has none."""
        segment_id, metadata = uuid.uuid4().hex, {SIBLINGS: json.dumps(list(tables))}
        segment: Segment = {}
        try:
            for name in sorted(tables, key=lambda name: name == "outcomes"):
                file_name = f"{DATA}/{name}-{segment_id}.parquet"
                segment[name] = self._write_file(file_name, tables[name].replace_schema_metadata(metadata))
        except DiskFull:
            for file in segment.values():
                self.folder.delete(file.name)
            raise
        return segment

    def _write_file(self, name: str, table: pa.Table) -> StoredFile:
        buffer = pa.BufferOutputStream()
        repeating = [field.name for field in table.schema if field.type != KEY or field.name in ("trial", "item")]
        pq.write_table(
            table,
            buffer,
            compression="zstd",
            use_dictionary=repeating,
            row_group_size=1 << 17,
            write_page_checksum=True,  # for a repair, when the manifest's checksums are lost
        )
        content = buffer.getvalue().to_pybytes()
        self.folder.write(name, content)
        return StoredFile(name=name, size=len(content), md5=md5_of(content))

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
