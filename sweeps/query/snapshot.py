"""One published state of a store, so that the parts of an answer agree even while a sweep runs."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any

import duckdb

from learners.errors import InputError
from learners.registry import LEARNERS
from storage.store.reader import Store
from storage.views.connect import connect, create_table, identifier, literal
from sweeps.models.columns import fit_tables, setting_columns
from sweeps.robustness.schemas import SCHEMAS, SPECIFICATIONS_VIEW

if TYPE_CHECKING:
    from sweeps.robustness.answers import Robustness

Row = dict[str, Any]


class Snapshot:
    def __init__(self, store: Store, sealed: bool = False) -> None:
        self.store = store
        self._spill = tempfile.TemporaryDirectory(prefix="sweeps-")
        self.connection = connect(store, setting_columns(), fit_tables(LEARNERS.values()), self._spill.name, sealed)
        for table, schema in SCHEMAS.items():
            create_table(self.connection, f"stored.{table}", schema.empty_table())
            view = SPECIFICATIONS_VIEW if table == "specifications" else f"FROM stored.{table}"
            self.connection.execute(f"CREATE VIEW {table} AS {view}")
        self._sweeps: dict[str, StoredSweep] = {}
        self._filled: set[tuple[str, str]] = set()

    def sweep(self, name: str | None) -> "StoredSweep":
        name = self.store.sweep_named(name)
        return self._sweeps.setdefault(name, StoredSweep(self, name))

    def sql(self, query: str, only: str | None = None) -> duckdb.DuckDBPyRelation:
        """A table of the robustness analysis is computed when a query first names it: for one sweep, or all."""
        names = [only] if only else [name for name, record in self.store.manifest.sweeps.items() if record.files]
        for table, name in product(SCHEMAS.keys() & re.findall(r"\w+", query.lower()), names):
            if (table, name) not in self._filled:
                self.connection.from_arrow(self.sweep(name).robustness.table(table)).insert_into(f"stored.{table}")
                self._filled.add((table, name))
        # query() takes nothing but a SELECT, and no COPY hidden inside one.
        return self.connection.table_function("query", [query])


def rows_of(relation: duckdb.DuckDBPyRelation) -> list[Row]:
    names = relation.columns
    return [dict(zip(names, row, strict=True)) for row in relation.fetchall()]


def without_empty_columns(rows: list[Row]) -> list[Row]:
    used = {name for row in rows for name, value in row.items() if value not in (None, "")}
    return [{name: value for name, value in row.items() if name in used} for row in rows]


def among(column: str, values: Iterable[str]) -> str:
    return f"{identifier(column)} IN ({', '.join(map(literal, values))})"


class StoredSweep:
    def __init__(self, snapshot: Snapshot, name: str) -> None:
        self.snapshot, self.name = snapshot, name
        self.record = snapshot.store.manifest.sweeps[name]
        self._answers: dict[str, list[Row]] = {}
        if not self.record.files:
            raise InputError(f'A file of "{name}" was damaged. Run the sweep again to restore it.')

    def query(self, columns: str, view: str, rest: str = "") -> str:
        return f"SELECT {columns}\nFROM {view}\nWHERE sweep = {literal(self.name)} {rest}".rstrip()

    def select(self, columns: str, view: str, rest: str = "") -> duckdb.DuckDBPyRelation:
        return self.snapshot.connection.sql(self.query(columns, view, rest))

    def rows(self, columns: str, view: str, rest: str = "") -> list[Row]:
        return rows_of(self.select(columns, view, rest))

    def answer(self, query: str) -> list[Row]:
        """Remembered, since several figures may share a query."""
        if query not in self._answers:
            self._answers[query] = rows_of(self.snapshot.sql(query, self.name))
        return self._answers[query]

    @cached_property
    def robustness(self) -> "Robustness":
        from sweeps.robustness.answers import Robustness

        return Robustness(self)

    @cached_property
    def trial_counts(self) -> Counter[str]:
        return Counter(dict(self.select("status, count(*)", "trials", "GROUP BY 1").fetchall()))

    @cached_property
    def setting_count(self) -> int:
        return self.rows("count(*) AS n", "stored.settings")[0]["n"]

    @cached_property
    def items(self) -> dict[str, int]:
        """The key of each label."""
        return dict(self.select("item, key", "stored.items", "ORDER BY position").fetchall())

    @cached_property
    def varying(self) -> list[str]:
        """The setting columns that tell this sweep's settings apart."""
        tests = [f"min({name}) <> max({name}) AS {name}" for name in map(identifier, self.record.columns)]
        return [name for name, varies in self.rows(", ".join(tests), "settings")[0].items() if varies]

    @cached_property
    def references(self) -> list[Row]:
        return self.rows("*", "reference_settings", "ORDER BY learner, corpus, talkers, scheme")

    def corpus(self, name: str) -> dict[str, Any]:
        return next(corpus for corpus in self.record.corpora if corpus["name"] == name)

    def corpus_title(self, name: str) -> str:
        return name + " (synthetic)" * self.corpus(name)["synthetic"]

    def progress(self) -> str:
        return ", ".join(f"{self.trial_counts[status]:,} {status}" for status in ("done", "failed", "missing"))

    def errors(self, most: int) -> list[Row]:
        rest = f"AND status = 'failed' GROUP BY ALL ORDER BY trials DESC, error LIMIT {most}"
        return self.rows("count(*) AS trials, learner, error", "trials", rest)
