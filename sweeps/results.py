"""A store, opened for questions."""

import os
from collections.abc import Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from learners.data.utterances import Alphabet
from learners.errors import InputError
from storage.store.reader import Location, Store
from storage.views.connect import literal
from sweeps.query.snapshot import Row, Snapshot, rows_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from sweeps.robustness.answers import Robustness


class Results:
    """Every call sees the latest published state, also while a sweep runs."""

    def __init__(self, store: Location, sealed: bool = False) -> None:
        self.store = Store(store)
        self._sealed = sealed
        self._snapshot: Snapshot | None = None

    def __repr__(self) -> str:
        return f"<Results in {self.store.folder}: {', '.join(self.store.manifest.sweeps)}>"

    def snapshot(self) -> Snapshot:
        if self.store.refresh() or self._snapshot is None:
            self._snapshot = Snapshot(copy(self.store), self._sealed)
        return self._snapshot

    def sql(self, query: str) -> duckdb.DuckDBPyRelation:
        """One read-only query. Its `.df()` is a pandas frame, and its `.to_arrow_table()` an Arrow table."""
        return self.snapshot().sql(query)

    def rows(self, query: str) -> list[Row]:
        return rows_of(self.sql(query))

    def robustness(self, name: str | None = None) -> "Robustness":
        """Its `.verdict` is a list of paragraphs, and `.table("census")` an Arrow table."""
        return self.snapshot().sweep(name).robustness

    def figures(self, name: str | None = None) -> Mapping[str, "Figure"]:
        """The report's figures by name. Each is drawn when it is asked for."""
        from sweeps.report.page import Figures

        return Figures(self.snapshot().sweep(name))

    def report(self, output: str | os.PathLike[str], name: str | None = None) -> Path:
        """Writes one self-contained HTML page."""
        from sweeps.report.page import write_report

        write_report(self.snapshot().sweep(name), path := Path(output))
        return path

    def parses(self, words: Sequence[str], name: str | None = None) -> duckdb.DuckDBPyRelation:
        """The probability of each parse of each word, for every setting and sample of a sweep."""
        sweep = self.snapshot().sweep(name)
        parts = [
            f"SELECT {literal(word)} AS word, * FROM parses({literal(_spaced(word, corpus))}) "
            f"WHERE sweep = {literal(sweep.name)} AND corpus = {literal(corpus['name'])}"
            for word in words
            for corpus in sweep.record.corpora
        ]
        return self.sql(" UNION ALL ".join(parts))


def _spaced(word: str, corpus: Mapping[str, Any]) -> str:
    alphabet = Alphabet(tuple(corpus["phones"]))
    if not (phones := alphabet.read(word)):
        raise InputError("A word is empty. Give its phones.")
    return alphabet.spell(phones, " ")
