"""Refuses a learner whose names or types would spoil the views."""

import re
from collections.abc import Iterable, Mapping
from functools import cache

import duckdb

from learners.contract import Learner
from learners.errors import InputError
from learners.registry import LEARNERS
from storage.store.fits import KINDS, FitTable
from storage.store.schemas import COLUMN_TYPES
from sweeps.models.columns import DATA_COLUMNS, fit_tables, kind_of, setting_columns
from sweeps.robustness.schemas import SCHEMAS

SPEC_KEYS = ("name", "file", "design", "timeout")
_PLACES = ("sweep", "setting", "point", "trial", "fraction", "size", "replicate", *DATA_COLUMNS)
_VIEW_COLUMNS = (
    "item key position metric value mean se n threshold crossing onset lower upper status recrossings ordering "
    "verdict fits_findings analysis first_above is_front_end parameters tables side length terminus_frequency "
    "parse_reliability score stem probability smallest_gap is_chosen"
)
_VIEWS = (
    "settings reference_settings scores curves onsets orders trials sweeps parses peripheral_affixes "
    "outcomes measurements analyses fit_settings uses items grid measured own_trials edge_words specifications"
)
_NAME = re.compile(r"[a-z][a-z0-9_]*")


@cache
def _keywords() -> frozenset[str]:
    query = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category IN ('reserved', 'type_function')"
    return frozenset(word for (word,) in duckdb.connect().sql(query).fetchall())


def check_learner(learner: type[Learner]) -> None:
    name = learner.name
    if not isinstance(name, str) or not re.fullmatch(r"[\w.-]+", name) or name.lower() in {*LEARNERS, "gold"}:
        raise InputError(f"a learner cannot be named {name!r}. Use letters, digits, - and _, and no built-in name.")
    for attribute in ("takes", "item_kind"):
        if not hasattr(learner, attribute):
            raise InputError(f"{name} does not say what it {attribute}. Set that, or subclass AffixScorer.")
    for table, schema in learner.tables.items():
        _check_name(f"{name}'s table", table, [*_VIEWS.split(), *SCHEMAS])
        for column, kind in schema.items():
            _check_name(f"in {name}'s table {table}, the column", column, _PLACES)
            if kind not in KINDS:
                raise InputError(f"{name}: {table}.{column} cannot be stored. Use one of: {', '.join(KINDS.values())}.")
    for parameter, field in learner.model_fields.items():
        _check_name(f"{name}'s parameter", parameter, [*SPEC_KEYS, *_PLACES, *_VIEW_COLUMNS.split()])
        if field.is_required() or kind_of(learner, parameter) not in {*COLUMN_TYPES, "weight"}:
            raise InputError(f"{name}: {parameter} needs a default and a simple type, as in {parameter}: float = 1.0.")
    check_compatible([learner])


def _check_name(what: str, name: str, taken: Iterable[str]) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(f'{what} "{name}" must be in lower-case letters, digits and _. Rename it.')
    if name in taken or name in _keywords():
        raise InputError(f'{what} "{name}" is an SQL keyword, or has a meaning in the views already. Rename it.')


def check_compatible(
    learners: Iterable[type[Learner]], stored_columns: Mapping[str, str] = {}, stored_tables: Iterable[FitTable] = ()
) -> None:
    """Among themselves, with the built-in learners, and with what a store holds."""
    everyone = [*LEARNERS.values(), *learners]
    columns = setting_columns(everyone)
    kinds = [*stored_columns.items(), *columns.items()]
    kinds += [(name, kind_of(learner, name)) for learner in everyone for name in learner.model_fields]
    for table in [*fit_tables(everyone), *stored_tables]:
        kinds += [(f"{table.name}.{column}", kind) for column, kind in table.columns.items()]
        for column in table.columns.keys() & {*columns, *stored_columns}:
            raise InputError(f'"{column}" is both a parameter and a column of {table.name}. Rename one.')
    first: dict[str, str] = {}
    for name, kind in kinds:
        if first.setdefault(name, kind) != kind:
            raise InputError(f'"{name}" has the type {first[name]} in one learner and {kind} in another. Rename it.')
