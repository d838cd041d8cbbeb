"""The one writer of a store. A kill at any moment leaves the last published state whole."""

import re
import time
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from storage.store.fits import FitTable
from storage.store.folder import md5_of
from storage.store.manifest import MANIFEST, SPARE_MANIFEST, Segment, StoredFile, SweepRecord
from storage.store.reader import DATA, Location, Store
from storage.store.schemas import KEY

FLUSH_SECONDS = 1.0
FLUSH_BYTES = 64_000_000
SMALL_SEGMENT_BYTES = 500_000
SEGMENTS_PER_MERGE = 24
RETIREMENT_SECONDS = 3_600
_OUR_FILE = re.compile(rf"{DATA}/.+-[0-9a-f]{{32}}\.parquet(\..*partial)?")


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
            is_damaged = self.damaged_manifests()
            self.refresh()
            if is_damaged or self.folder.lock_can_lapse:
                self.publish()
            listed = {file.name for file in self.manifest.files()} | set(self.manifest.retired)
            for name in found.keys() - listed:
                if _OUR_FILE.fullmatch(name):
                    self.folder.delete(name)
            try:
                yield self
            finally:
                self.flush()

    def define(
        self, name: str, record: SweepRecord, tables: Mapping[str, pa.Table], fit_tables: Iterable[FitTable]
    ) -> None:
        """Makes the name mean this spec."""
        record.files = self.write_segment(tables)
        if previous := self.manifest.sweeps.get(name):
            self.retire(previous.files)
        self.manifest.sweeps[name] = record
        self.manifest.fit_tables |= {table.id: table for table in fit_tables}
        self.publish()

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
        return {name: self._write_file(name, table) for name, table in tables.items()}

    def _write_file(self, name: str, table: pa.Table) -> StoredFile:
        buffer = pa.BufferOutputStream()
        repeating = [field.name for field in table.schema if field.type != KEY or field.name in ("trial", "item")]
        pq.write_table(table, buffer, compression="zstd", use_dictionary=repeating, row_group_size=1 << 17)
        content = buffer.getvalue().to_pybytes()
        file = StoredFile(name=f"{DATA}/{name}-{uuid.uuid4().hex}.parquet", size=len(content), md5=md5_of(content))
        self.folder.write(file.name, content)
        return file

    def retire(self, segment: Segment) -> None:
        self.manifest.retired |= {file.name: time.time() for file in segment.values()}

    def publish(self) -> None:
        oldest = time.time() - RETIREMENT_SECONDS
        expired = [name for name, when in self.manifest.retired.items() if when <= oldest]
        self.manifest.retired = {name: when for name, when in self.manifest.retired.items() if when > oldest}
        self.manifest.revision += 1
        content = self.manifest.model_dump_json().encode()
        for name in (MANIFEST, SPARE_MANIFEST):
            self.folder.write(name, content)
        for name in expired:
            self.folder.delete(name)

    def remove_retired_files(self) -> None:
        """At once, even from under a running query."""
        for name in self.manifest.retired:
            self.folder.delete(name)

    def bytes_used(self) -> int:
        return sum(file.size for file in self.folder.listing(DATA).values())
