"""Query results as files for R, pandas or a spreadsheet."""

import csv
import json
import math
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from learners.errors import InputError

SPREADSHEET_ROWS = 1_048_576
# A suffix such as -z stays as it is: with no call, link or pipe in it, it can run nothing.
_FORMULA = re.compile(r"\s*(?:[=+@]|-.*(?:[\w.]\s*\(|[|!\[]))", re.DOTALL)


def rows_of(batches: pa.RecordBatchReader) -> Iterator[tuple[Any, ...]]:
    for batch in batches:
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def write_csv(batches: pa.RecordBatchReader, out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_inert, batches.schema.names))
    writer.writerows(map(_inert, row) for row in rows_of(batches))


def _inert(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).upper()  # the one spelling that R, pandas and spreadsheets all read
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def write_json(batches: pa.RecordBatchReader, out: TextIO) -> None:
    separator = ""
    out.write("[")
    for row in rows_of(batches):
        out.write(separator + as_json(dict(zip(batches.schema.names, row, strict=True))))
        separator = ",\n "
    out.write("]\n")


def as_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(_plain(value), ensure_ascii=False, indent=indent, default=str)


def _plain(value: Any) -> Any:
    """DuckDB's sums arrive as decimals, and JSON has no infinity."""
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(inner) for inner in value]
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _save_text(write: Callable[[pa.RecordBatchReader, TextIO], None]) -> Callable[[Any, Path], None]:
    def save(batches: pa.RecordBatchReader, path: Path) -> None:
        with path.open("w", encoding="utf-8", newline="") as out:
            write(batches, out)

    return save


def _save_parquet(batches: pa.RecordBatchReader, path: Path) -> None:
    with pq.ParquetWriter(path, batches.schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


def _save_xlsx(batches: pa.RecordBatchReader, path: Path) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with path.open("wb") as file, xlsxwriter.Workbook(file, options) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(chain([batches.schema.names], rows_of(batches))):
            if number == SPREADSHEET_ROWS:
                raise InputError(f"A sheet holds {SPREADSHEET_ROWS:,} rows. Save as .csv or .parquet.")
            for position, cell in enumerate(_plain(row)):
                if cell is None or isinstance(cell, int | float):
                    sheet.write(number, position, cell)
                else:
                    sheet.write_string(number, position, str(cell))


_SAVERS = {
    ".csv": _save_text(write_csv),
    ".json": _save_text(write_json),
    ".parquet": _save_parquet,
    ".xlsx": _save_xlsx,
}


def save(batches: pa.RecordBatchReader, path: Path) -> None:
    if path.suffix.lower() not in _SAVERS:
        raise InputError(f"Cannot tell the format of {path}. End its name in {', '.join(_SAVERS)}.")
    with replacing(path) as partial:
        _SAVERS[path.suffix.lower()](batches, partial)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A place to write, so that a failure half way leaves an earlier file as it was."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from error
