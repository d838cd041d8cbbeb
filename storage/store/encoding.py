"""Rows as the bytes of Parquet files. Workers do this for large results, which spares the one writer."""

import json
import uuid
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq

from storage.store.manifest import DATA, StoredFile
from storage.store.places.folder import md5_of
from storage.store.schemas import KEY

ROWS_PER_GROUP = 1 << 17
ANALYSES_PER_GROUP = 1 << 14  # to read one row, a reader decodes the lists of its whole group
SIBLINGS = b"written with"  # in a file's metadata: the tables of its segment, so that a repair can tell it is whole

Rows: TypeAlias = pa.Table | Iterable[pa.Table]
"""A table, or at least one part of a table that is too large to hold."""

Encoded = tuple[str, StoredFile, pa.Buffer]
"""A table's name, its file, and the file's content."""


def encoded_segment(tables: Mapping[str, Rows]) -> Iterator[Encoded]:
    """The files share an id. The outcomes come last, so a segment that a kill cut short has none."""
    segment_id, metadata = uuid.uuid4().hex, {SIBLINGS: json.dumps(list(tables))}
    for name in sorted(tables, key=lambda name: name == "outcomes"):
        content, rows = _parquet(tables[name], metadata)
        path = f"{DATA}/{name}-{segment_id}.parquet"
        yield name, StoredFile(name=path, size=content.size, md5=md5_of(content), rows=rows), content


def _parquet(rows: Rows, metadata: dict[bytes, str]) -> tuple[pa.Buffer, int]:
    parts = iter([rows] if isinstance(rows, pa.Table) else rows)
    first, buffer, count = next(parts), pa.BufferOutputStream(), 0
    # Each row group of these has nearly every value of its other columns, so their ranges would rule none out.
    is_of_trials = first.schema.names[0] == "trial" and "error" not in first.schema.names
    with pq.ParquetWriter(
        buffer,
        first.schema.with_metadata(metadata),
        compression="zstd",
        use_dictionary=[field.name for field in first.schema if _repeats(field)],
        write_statistics=["trial"] if is_of_trials else True,
        write_page_checksum=True,  # for a repair, when the manifest's checksums are lost
    ) as writer:
        for part in chain([first], parts):
            writer.write_table(part, ANALYSES_PER_GROUP if "analysis" in part.schema.names else ROWS_PER_GROUP)
            count += len(part)
    return buffer.getvalue(), count


def _repeats(field: pa.Field) -> bool:
    return field.name in ("trial", "item") or field.type not in (KEY, pa.binary())
