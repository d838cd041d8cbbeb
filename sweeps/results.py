"""A store, opened for questions."""

import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

import duckdb

from learners.errors import InputError
from learners.registry import LEARNERS
from learners.utterances import Alphabet
from storage.store import Location, Store
from storage.views import connect, literal
from sweeps.columns import fit_tables, setting_columns

Row = dict[str, Any]


class Results:
    """Every query sees the latest published state, also while a sweep runs."""

    def __init__(self, store: Location, sealed: bool = False) -> None:
        self.store = Store(store)
        self._sealed = sealed
        self._spill = tempfile.TemporaryDirectory(prefix="sweeps-")
        self._connection: duckdb.DuckDBPyConnection | None = None

    def __repr__(self) -> str:
        return f"<Results in {self.store.folder}: {', '.join(self.store.manifest.sweeps)}>"

    def sql(self, query: str) -> duckdb.DuckDBPyRelation:
        """One read-only query."""
        if self.store.refresh() or self._connection is None:
            tables = fit_tables(LEARNERS.values())
            self._connection = connect(self.store, setting_columns(), tables, self._spill.name, self._sealed)
        # query() takes nothing but a SELECT, and no COPY hidden inside one.
        return self._connection.table_function("query", [query])

    def rows(self, query: str) -> list[Row]:
        relation = self.sql(query)
        return [dict(zip(relation.columns, row, strict=True)) for row in relation.fetchall()]

    def parses(self, words: Sequence[str], name: str | None = None) -> duckdb.DuckDBPyRelation:
        """The probability of each parse of each word, for every setting and sample of a sweep."""
        sweep = self.store.sweep_named(name)
        parts = [
            f"SELECT {literal(word)} AS word, * FROM parses({literal(_spaced(word, corpus))}) "
            f"WHERE sweep = {literal(sweep)} AND corpus = {literal(corpus['name'])}"
            for word in words
            for corpus in self.store.manifest.sweeps[sweep].corpora
        ]
        return self.sql(" UNION ALL ".join(parts))


def _spaced(word: str, corpus: Mapping[str, Any]) -> str:
    alphabet = Alphabet(tuple(corpus["phones"]))
    if not (phones := alphabet.read(word)):
        raise InputError("A word is empty. Give its phones.")
    return alphabet.spell(phones, " ")
