"""Tables as people save them: where the header is, and how the numbers are written."""

import re
from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from pathlib import Path
from statistics import median_high

import numpy as np

from learners.data.ragged import Array
from learners.errors import InputError, suggest
from storage.table_files import (
    HEADER_WITHIN,
    Cells,
    Row,
    check_cell_count,
    delimited_cells,
    parquet_columns,
    workbook_cells,
)
from storage.text import composed, quoted, read_text

WORKBOOK_SUFFIX = ".xlsx"
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", WORKBOOK_SUFFIX)
MISSING = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", ".", "-", "?", "--undefined--"])
DELIMITERS = "\t;,"
_GLIMPSE_CHARACTERS = 100_000
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d., \u00a0\u202f']*(?:[eE][-+]?\d+)?")
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:{0}\d{{3}})+(?:{1}\d*)?"
_SPACES_IN_NUMBER = re.compile(r"[ \u00a0\u202f']")


@dataclass(frozen=True)
class Table:
    path: Path
    columns: dict[str, Sequence[str]]  # by name in lower case
    lines: Sequence[int]  # of each row
    has_semicolons: bool = False
    has_row_names: bool = False  # in a first column without a name, as R and pandas write them
    literal_na_lines: Container[int] = ()  # those where NA is text, and no missing value
    title_row_count: int = 0  # above the header
    unread_sheets: tuple[str, ...] = ()

    def find(self, names: Iterable[str]) -> str | None:
        """The column with the first of these names that any has. A space or a dot may stand for an underscore."""
        spellings = (name.replace("_", mark) for name in names for mark in "_ .")
        return next((name for name in spellings if name in self.columns), None)

    def column(self, name: str) -> Sequence[str]:
        if name.lower() not in self.columns:
            raise InputError(f"{self.path} has no column {quoted(name)}. {suggest(name, self.columns)}")
        return self.columns[name.lower()]

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.path}, row {self.lines[row]}: {message}")

    def is_numeric(self, name: str) -> bool:
        """Whether most cells are numbers, so that a typing error is reported and does not hide the column."""
        filled = [cell for cell in self.column(name) if cell.lower() not in MISSING]
        return 2 * sum(bool(_NUMBER.match(cell)) for cell in filled) >= max(len(filled), 1)

    def numbers(self, name: str) -> Array:
        """The column's values, with NaN where one is missing."""
        written = self.column(name)
        cells = [_SPACES_IN_NUMBER.sub("", cell).replace("−", "-") for cell in written]
        point, grouping = self._separators(name, cells)
        grouped = re.compile(_GROUPED.format(re.escape(grouping), re.escape(point)))
        values = np.full(len(cells), np.nan)
        for row, cell in enumerate(cells):
            if cell.lower() in MISSING:
                continue
            ungrouped = cell.replace(grouping, "") if grouped.fullmatch(cell) else cell
            try:
                values[row] = float(ungrouped.replace(point, "."))
            except ValueError:
                values[row] = np.inf
            if np.isinf(values[row]):
                raise self.error(row, f"{quoted(written[row])} in column {name} is not a number. Correct it.")
        return values

    def _separators(self, name: str, cells: list[str]) -> tuple[str, str]:
        """The column's decimal mark, and its mark between thousands."""
        with_comma = [row for row, cell in enumerate(cells) if "," in cell and _NUMBER.fullmatch(cell)]
        with_point = [row for row, cell in enumerate(cells) if "." in cell and _NUMBER.fullmatch(cell)]
        if not all(re.fullmatch(_GROUPED.format(",", r"\."), cells[row]) for row in with_comma):
            return ",", "."
        if with_comma and not with_point:
            if self.has_semicolons:
                return ",", "."
            raise self._ambiguous_number(name, with_comma[0], "comma")
        # Where semicolons part the cells, a point often parts thousands.
        may_be_thousands = all(re.fullmatch(_GROUPED.format(r"\.", ","), cells[row]) for row in with_point)
        if with_point and may_be_thousands and (self.has_semicolons or _has_hundreds(cells)):
            raise self._ambiguous_number(name, with_point[0], "point")
        return ".", ","

    def _ambiguous_number(self, name: str, row: int, mark: str) -> InputError:
        return self.error(
            row,
            f'"{self.column(name)[row]}" in column {name} may hold thousands or decimals. '
            f"Write thousands without a {mark}, and decimals with one more digit.",
        )


def _has_hundreds(cells: list[str]) -> bool:
    """Whether whole hundreds stand beside numbers below ten with a point, as 950 does beside 1.050."""
    has_hundreds = any(len(cell) == 3 and cell.isdecimal() for cell in cells)
    return has_hundreds and all(cell.find(".") in (-1, 1) for cell in cells if cell != ".")


def read_table(path: Path, known: Collection[str], sheet: str | None = None) -> Table:
    """`known` has names, in lower case, that mark a row as the header."""
    if path.suffix.lower() == ".parquet":
        names, columns = parquet_columns(path)
        lines = range(1, len(columns[0]) + 1 if columns else 1)
        return Table(path, _named(path, names, columns), lines, literal_na_lines=lines)
    return table_of(path, read_cells(path, known, sheet), known)


def read_cells(path: Path, known: Collection[str], sheet: str | None = None) -> Cells:
    """The rows of a workbook or of delimited text, with or without a header."""
    if path.suffix.lower() == WORKBOOK_SUFFIX:
        return workbook_cells(path, sheet, known)
    return cells_of_text(path, read_text(path), known)


def cells_of_text(path: Path, text: str, known: Collection[str]) -> Cells:
    text = composed(re.sub(r"\Asep=.", "", text))  # Excel's hint at the delimiter
    return delimited_cells(path, text, _delimiter(_first_lines(text), known))


def table_of(path: Path, cells: Cells, known: Collection[str]) -> Table:
    first = _header_row(cells.rows[:HEADER_WITHIN], known) + 1
    if first >= len(cells.rows):
        raise InputError(f"{path} has no rows below a header. Give a row of column names, then the data.")
    header, body, lines = cells.rows[first - 1], cells.rows[first:], cells.lines[first:]
    if _has_row_names_without_heading(header, body, lines, cells):
        header = ("", *header)
    width = len(header)
    check_cell_count(path, width * len(body))
    if set(map(len, body)) != {width}:
        if long := [position for position, row in enumerate(body) if len(row) > width and any(row[width:])]:
            raise InputError(
                f"{path}, row {lines[long[0]]}: it has more cells than the header. "
                f'Quote any cell with "{cells.delimiter}".'
            )
        body = [row + ("",) * (width - len(row)) for row in body]
    if header in body:
        raise InputError(f"{path}, row {lines[body.index(header)]}: it repeats the header. Remove the row.")
    columns = [list(map(itemgetter(index), body)) for index in range(width)]
    return Table(
        path,
        _named(path, header, columns),
        lines,
        has_semicolons=cells.delimiter == ";",
        has_row_names=not header[0] and all(columns[0]),
        literal_na_lines=cells.literal_na_lines,
        title_row_count=first - 1,
        unread_sheets=cells.unread_sheets,
    )


def has_header(text: str, known: Collection[str]) -> bool:
    """Whether a text begins as a table does: with a row that has one of these names, above rows as wide."""
    lines = _first_lines(re.sub(r"\Asep=.", "", text))
    if not lines:
        return False
    delimiter = _delimiter(lines, known)
    rows = _rough_rows(lines, delimiter)
    position = _header_row(rows, known)
    header, below = rows[position], rows[position + 1 :]
    is_named = any(cell in known for cell in header) or (delimiter == " " and _is_all_quoted(lines[position]))
    if not is_named or not below:
        return False
    if len(header) == 1:
        return position == 0
    width = median_high(map(len, below))
    if delimiter == " ":
        # A sentence may have such a name in it too, so the rows must be shown to be no sentences.
        has_numbers = all(any(map(_NUMBER.fullmatch, row)) for row in below)
        return width >= len(header) and (has_numbers or _is_all_quoted(lines[position]))
    return width >= len(header) or 2 * width > len(header) > 2


def _first_lines(text: str) -> list[str]:
    return list(islice(filter(str.strip, composed(text[:_GLIMPSE_CHARACTERS]).split("\n")), HEADER_WITHIN))


def _rough_rows(lines: Sequence[str], delimiter: str) -> list[Row]:
    """The cells in lower case, split without regard to quotes."""
    rows = (line.split() if delimiter == " " else line.split(delimiter) for line in lines)
    return [tuple(cell.strip().strip('"').strip().lower() for cell in row) for row in rows]


def _is_all_quoted(line: str) -> bool:
    return bool(re.fullmatch(r'"[^\s"]+"(?: "[^\s"]+")+', line.strip()))


def _delimiter(lines: Sequence[str], known: Collection[str]) -> str:
    """The one that brings out a known name and the most columns. Spaces part cells only where nothing else does."""

    def fitness(delimiter: str) -> tuple[bool, int]:
        rows = _rough_rows(lines, delimiter) or [()]
        header = rows[_header_row(rows, known)]
        return any(cell in known for cell in header), min(len(header), median_high(map(len, rows)))

    best = max(DELIMITERS, key=fitness)
    is_named, width = fitness(best)
    if is_named or width > 1 or not lines:
        return best
    is_numeric = len(lines) > 1 and all(map(_NUMBER.fullmatch, lines[-1].split()))
    return " " if fitness(" ")[0] or _is_all_quoted(lines[0]) or is_numeric else best


def _header_row(rows: Sequence[Row], known: Collection[str]) -> int:
    """The header's position, past any title: the first full row with a known name, or else the last before numbers."""
    if not rows:
        return 0
    filled = [sum(map(bool, row)) for row in rows]
    least = min(2, median_high(filled))
    # The cell above row names is empty, whereas a title stands in the first cell.
    full = [index for index, row in enumerate(rows) if filled[index] >= least or (filled[index] and not row[0])]
    named = [index for index in full if any(cell.lower() in known for cell in rows[index])]
    if named:
        # A line of notes such as "speaker,Ann" may have a known name too, but it is narrower than the table.
        return next((index for index in named if 2 * filled[index] > median_high(filled)), named[0])
    numeric = [index for index in full if any(map(_NUMBER.fullmatch, rows[index]))]
    above = [index for index in full if numeric and index < numeric[0]]
    return above[-1] if above else next(iter(full), 0)


def _has_row_names_without_heading(header: Row, body: Sequence[Row], lines: Sequence[int], cells: Cells) -> bool:
    """Whether each row begins with a name of its own that has no cell in the header, as R's write.table has it."""
    if any(len(row) != len(header) + 1 for row in body) or not any(row[-1] for row in body):
        return False
    # A comma inside a text or a number makes one more cell as well, so there the names must be in quotes.
    is_unmistakable = cells.delimiter in "\t " or all(line in cells.quoted_lines for line in lines)
    return is_unmistakable and len({row[0] for row in body}) == len(body)


def _named(path: Path, header: Sequence[str], columns: Sequence[Sequence[str]]) -> dict[str, Sequence[str]]:
    """The columns by name, without the row names of R or pandas."""
    is_series = tuple(header) == ("", "0")  # what pandas calls a column that was given no name
    named: dict[str, Sequence[str]] = {}
    for position, (name, cells) in enumerate(zip(map(str.lower, header), columns, strict=True)):
        if _NUMBER.fullmatch(name) and not is_series:
            raise InputError(
                f"{path} has the number {quoted(name)} as a column name. Put a row of names above the data."
            )
        if name in named:
            raise InputError(f"{path} has two columns named {quoted(name)}. Rename one.")
        if name and not name.startswith("__index_level"):
            named[name] = cells
        elif not name and position and any(cells):
            named[f"unnamed: {position}"] = cells
    return named
