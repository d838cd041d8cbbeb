"""A snapshot with the robustness tables as views. Each is computed when a query first names it."""

import re
from itertools import pairwise, product
from typing import TYPE_CHECKING

import duckdb

from storage.views.names import READING_TEXT_AS_SQL
from sweeps.query.snapshot import Snapshot
from sweeps.robustness.schemas import SCHEMAS, view_script

if TYPE_CHECKING:
    from sweeps.robustness.answers import Robustness

_BEFORE_A_TABLE = {"from", "join", ",", "table", "describe", "desc", "show", "summarize", "pivot", "unpivot"}


class RobustnessViews:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        for table, schema in SCHEMAS.items():
            snapshot.views.create_empty_table(f"stored.{table}", schema)
            snapshot.views.run(view_script(table))
        self._by_sweep: dict[str, Robustness] = {}
        self._filled: set[tuple[str, str]] = set()
        if any(record.lacks_likelihoods for record in snapshot.store.manifest.sweeps.values()):
            from sweeps.robustness.evidence.first_format import judge_anew

            judge_anew(snapshot)

    def of(self, name: str | None) -> "Robustness":
        from sweeps.robustness.answers import Robustness  # most queries need none of its imports

        sweep = self.snapshot.sweep(name)
        return self._by_sweep.setdefault(sweep.name, Robustness(sweep))

    def fill_for(self, query: str, only: str | None = None) -> None:
        """Computes the tables that the query names: for one sweep, or for all."""
        sound = [name for name in self.snapshot.store.manifest.sweeps if name not in self.snapshot.harmed]
        for table, name in product(sorted(SCHEMAS.keys() & possible_tables(query)), [only] if only else sound):
            if (table, name) not in self._filled:
                self.snapshot.connection.from_arrow(self.of(name).table(table)).insert_into(f"stored.{table}")
                self._filled.add((table, name))

    def sql(self, query: str) -> duckdb.DuckDBPyRelation:
        self.fill_for(query)
        return self.snapshot.sql(query)


def possible_tables(query: str) -> set[str]:
    """The words of a query that may name a table: not those in comments, nor in strings that are mere values.

    DuckDB's own `get_table_names` fails on USING, and its `json_serialize_sql` on PIVOT.
    """
    text = query.encode(errors="replace")  # the tokenizer counts bytes
    starts = duckdb.tokenize(text.decode())
    tokens = [
        (text[start:end].decode(errors="replace").strip().lower(), kind)
        for (start, kind), (end, _) in pairwise([*starts, (len(text), None)])
        if kind != duckdb.token_type.comment
    ]
    reads_text = any(token.strip('"') in READING_TEXT_AS_SQL for token, _ in tokens)
    words = set()
    for (before, _), (token, kind) in pairwise([("", None), *tokens]):
        if kind != duckdb.token_type.string_const or reads_text:
            words.update(re.findall(r"\w+", token))
        elif before in _BEFORE_A_TABLE:
            words.add(token.strip("'"))
    return words
