"""A figure before it is drawn, and the queries that figures start from."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from learners.data.ragged import Array
from storage.views.connect import identifier, literal
from sweeps.query.snapshot import Row
from sweeps.report.style import Figure
from sweeps.robustness.factors import Factor
from sweeps.robustness.landscape import Landscape


class Chart(NamedTuple):
    choices: dict[str, str]  # that tell it from the others of its section
    sql: str
    draw: Callable[[list[Row]], Figure]
    caption: str
    where: Callable[[Row], bool] = bool  # where several charts share a query


def of_group(landscape: Landscape, columns: str, view: str, rest: str = "") -> str:
    return landscape.sweep.query(columns, view, f"AND {landscape.condition}\n{rest}")


def of_reference(landscape: Landscape, columns: str, view: str, rest: str = "") -> str:
    return landscape.sweep.query(columns, view, f"AND setting = '{landscape.id_of(landscape.reference)}' {rest}")


def of_one_fit(landscape: Landscape, columns: str, view: str, rest: str = "") -> str:
    """The reference setting's, to the first of its largest samples."""
    return of_reference(landscape, columns, view, f"AND size = {landscape.sizes[-1]} AND replicate = 0 {rest}")


def columns_of(landscape: Landscape, factor: Factor) -> list[str]:
    """Front ends of several kinds take several setting columns."""
    is_merged = factor.is_front_end and not factor.is_numeric
    parts = [name for name in landscape.sweep.varying if is_merged and name.startswith(f"{factor.name}_")]
    return [factor.name, *parts]


def level_sql(landscape: Landscape, factor: Factor) -> str:
    """An expression for the factor's level."""
    columns = columns_of(landscape, factor)
    if len(columns) == 1:
        return _name(factor.name)
    examples = [landscape.id_of(setting) for setting in np.unique(factor.codes, return_index=True)[1]]
    rows = landscape.sweep.rows("*", "settings", f"AND setting IN ({', '.join(map(literal, examples))})")
    by_id = {row["setting"]: row for row in rows}
    cases = [
        f"\n  WHEN {_equalities(by_id[example], columns)} THEN {literal(level)}"
        for example, level in zip(examples, factor.levels, strict=True)
    ]
    return f"CASE{''.join(cases)} END"


def others_at_reference(landscape: Landscape, free: Iterable[Factor]) -> str:
    fixed = [factor for factor in landscape.factors if factor not in free]
    columns = [column for factor in fixed for column in columns_of(landscape, factor)]
    return f"AND {_equalities(landscape.reference_row, columns)}\n" * bool(columns)


def _equalities(row: Row, columns: list[str]) -> str:
    return " AND ".join(f"{_name(column)} {_is(row[column])}" for column in columns)


def _is(value: Any) -> str:
    if value is None or isinstance(value, str):
        return "IS NULL" if value is None else f"= {literal(value)}"
    return f"= {value!r}" if len(repr(value)) < 12 else f"= '{value!r}'::DOUBLE"


def _name(column: str) -> str:
    return column if re.fullmatch(r"[a-z]\w*_\w+|[a-z]", column) else identifier(column)


def grouped(rows: Iterable[Row], key: str) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[key]].append(row)
    return groups


def numbers(rows: Iterable[Row], key: str) -> Array:
    """NaN for NULL."""
    return np.array([row[key] for row in rows], float)
