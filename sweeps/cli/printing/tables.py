"""Plain text tables: never cut short, never read as markup."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich.cells import cell_len

from sweeps.wording import Share, cell

LONGEST_RULE = 100  # one long cell would otherwise fill the screen with it


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    body = list(rows)
    texts = [[cell(value) for value in row] for row in [header, *body]]
    widths = [max(map(cell_len, column)) for column in zip(*texts, strict=True)]
    is_numeric = [any(type(row[i]) in (int, float, Share) for row in body) for i in range(len(header))]
    texts.insert(1, ["─" * min(width, LONGEST_RULE) for width in widths])
    for row in texts:
        gaps = [" " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True)]
        aligned = [gap + text if right else text + gap for text, gap, right in zip(row, gaps, is_numeric, strict=True)]
        print("  ".join(aligned).rstrip())


def print_rows(rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        print_table(list(rows[0]), [list(row.values()) for row in rows])
