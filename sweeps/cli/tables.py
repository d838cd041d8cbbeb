"""Plain text tables: never cut short, never read as markup."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich.cells import cell_len

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.6g}"
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(value))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    body = list(rows)
    texts = [[cell(value) for value in row] for row in [header, *body]]
    widths = [max(map(cell_len, column)) for column in zip(*texts, strict=True)]
    is_numeric = [any(type(row[i]) in (int, float) for row in body) for i in range(len(header))]
    texts.insert(1, ["─" * width for width in widths])
    for row in texts:
        gaps = [" " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True)]
        aligned = [gap + text if right else text + gap for text, gap, right in zip(row, gaps, is_numeric, strict=True)]
        print("  ".join(aligned).rstrip())


def print_rows(rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        print_table(list(rows[0]), [list(row.values()) for row in rows])
