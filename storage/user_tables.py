"""CSV, TSV and Parquet files as people save them."""

import csv
import io
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from learners.data.ragged import Array
from learners.errors import InputError, suggest
from storage.text import MAX_FILE_BYTES, read_text

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet")
MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "none", ".", "-", "?", "--undefined--"])
HEADER_WITHIN = 30
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d., \u00a0\u202f']*(?:[eE][-+]?\d+)?")
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:{0}\d{{3}})+(?:{1}\d*)?"


@dataclass(frozen=True)
class Table:
    path: Path
    columns: dict[str, Sequence[str]]  # by name in lower case
    lines: Sequence[int]  # of each row
    has_semicolons: bool = False

    def find(self, names: Collection[str]) -> str | None:
        return next((name for name in names if name in self.columns), None)

    def column(self, name: str) -> Sequence[str]:
        if name.lower() not in self.columns:
            raise InputError(f'{self.path} has no column "{name}". {suggest(name, self.columns)}')
        return self.columns[name.lower()]

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.path}, row {self.lines[row]}: {message}")

    def is_numeric(self, name: str) -> bool:
        """Mostly, so that a typing error is reported and does not hide the column."""
        filled = [cell for cell in self.column(name) if cell.lower() not in MISSING]
        return 2 * sum(bool(_NUMBER.match(cell)) for cell in filled) >= max(len(filled), 1)

    def numbers(self, name: str) -> Array:
        """NaN where a value is missing."""
        cells = [re.sub(r"[ \u00a0\u202f']", "", cell).replace("−", "-") for cell in self.column(name)]
        point, grouping = self._separators(name, cells)
        grouped = re.compile(_GROUPED.format(re.escape(grouping), re.escape(point)))
        values = np.full(len(cells), np.nan)
        for row, cell in enumerate(cells):
            if cell.lower() not in MISSING:
                try:
                    values[row] = (cell.replace(grouping, "") if grouped.fullmatch(cell) else cell).replace(point, ".")
                except ValueError:
                    values[row] = np.inf
                if np.isinf(values[row]):
                    raise self.error(row, f'"{self.column(name)[row]}" in column {name} is not a number. Correct it.')
        return values

    def _separators(self, name: str, cells: list[str]) -> tuple[str, str]:
        """The decimal mark, and that between thousands."""
        rows = [row for row, cell in enumerate(cells) if "," in cell and _NUMBER.fullmatch(cell)]
        if not all(re.fullmatch(_GROUPED.format(",", r"\."), cells[row]) for row in rows):
            return ",", "."
        if not rows or any("." in cell for cell in cells):
            return ".", ","
        if self.has_semicolons:
            return ",", "."
        raise self.error(
            rows[0], f'"{cells[rows[0]]}" in column {name} may hold thousands or decimals. Write it without a comma.'
        )


def read_table(path: Path, known: Collection[str]) -> Table:
    """`known` has names, in lower case, that mark a row as the header."""
    if path.suffix.lower() == ".parquet":
        return _read_parquet(path)
    text = re.sub(r"\Asep=.", "", read_text(path))
    delimiter = max("\t;,", key=lambda each: _fitness(text, each, known))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, lines = [], []
    try:
        for written in reader:
            if any(cells := tuple(map(str.strip, written))):
                rows.append(cells)
                lines.append(reader.line_num)
    except csv.Error as error:
        raise InputError(f"{path}, row {reader.line_num}: {error}. Check its quotation marks.") from error
    first = _header_row(rows[:HEADER_WITHIN], known) + 1
    if first >= len(rows):
        raise InputError(f"{path} has no rows below a header. Give a row of column names, then the data.")
    header, body = rows[first - 1], rows[first:]
    for row, line in zip(body, lines[first:], strict=True):
        if len(row) > len(header) and any(row[len(header) :]):
            raise InputError(
                f'{path}, row {line}: it has more cells than the header. Quote any cell with "{delimiter}".'
            )
    columns = [[row[index] if index < len(row) else "" for row in body] for index in range(len(header))]
    return Table(path, _named(path, header, columns), lines[first:], delimiter == ";")


def _fitness(text: str, delimiter: str, known: Collection[str]) -> tuple[bool, int]:
    """Whether the delimiter brings out a known name, and how many columns the header then has."""
    rows = [line.split(delimiter) for line in islice(filter(str.strip, io.StringIO(text[:100_000])), HEADER_WITHIN)]
    names = [[cell.strip(' \n"').lower() for cell in row] for row in rows] or [[]]
    header = names[_header_row(names, known)]
    widths = sorted(map(len, names))
    return not set(header).isdisjoint(known), min(len(header), widths[len(widths) // 2])


def _header_row(rows: Sequence[Sequence[str]], known: Collection[str]) -> int:
    """Past any title: the first full row with a known name, or else the last full row before the numbers."""
    filled = [sum(map(bool, row)) for row in rows]
    least = min(2, sorted(filled)[len(filled) // 2]) if filled else 0
    full = [index for index in range(len(rows)) if filled[index] >= least]
    for index in full:
        if any(cell.lower() in known for cell in rows[index]):
            return index
    numeric = [index for index in full if any(map(_NUMBER.fullmatch, rows[index]))]
    above = [index for index in full if numeric and index < numeric[0]]
    return above[-1] if above else next(iter(full), 0)


def _named(path: Path, header: Sequence[str], columns: Sequence[Sequence[str]]) -> dict[str, Sequence[str]]:
    """A column without a name holds the row numbers of R or pandas."""
    named: dict[str, Sequence[str]] = {}
    for name, cells in zip(map(str.lower, header), columns, strict=True):
        if _NUMBER.fullmatch(name):
            raise InputError(f'{path} has the number "{name}" as a column name. Put a row of names above the data.')
        if name in named:
            raise InputError(f'{path} has two columns named "{name}". Rename one.')
        if name and not name.startswith("__index_level"):
            named[name] = cells
    return named


def _read_parquet(path: Path) -> Table:
    try:
        file = pq.ParquetFile(path)
        if sum(file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups)) > MAX_FILE_BYTES:
            raise InputError(f"{path} holds more than the limit of {MAX_FILE_BYTES:,} bytes. Use a part of it.")
        table = file.read([field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)])
        columns = [[cell.strip() for cell in each.cast(pa.string()).fill_null("").to_pylist()] for each in table]
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"Cannot read {path} as Parquet: {error}. Save it again, or as CSV.") from error
    return Table(path, _named(path, table.column_names, columns), range(1, len(table) + 1))
