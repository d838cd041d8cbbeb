"""The results of queries as lists of dicts."""

import math
from collections.abc import Iterable
from typing import Any

import duckdb
import numpy as np

from storage.views.names import identifier, literal

Row = dict[str, Any]


def rows_of(relation: duckdb.DuckDBPyRelation) -> list[Row]:
    names = relation.columns
    return [dict(zip(names, row, strict=True)) for row in relation.fetchall()]


def plain(value: Any) -> Any:
    """A censored or unknown number is NULL."""
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def without_empty_columns(rows: list[Row]) -> list[Row]:
    used = {name for row in rows for name, value in row.items() if value not in (None, "")}
    return [{name: value for name, value in row.items() if name in used} for row in rows]


def among(column: str, values: Iterable[str]) -> str:
    """The SQL condition that the column has one of these values."""
    return f"{identifier(column)} IN ({', '.join(map(literal, values))})"
