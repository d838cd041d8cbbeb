"""The views as they are for one setting. Its rows are copied once, so that no later query reads all the settings."""

import re
from collections.abc import Mapping
from typing import Any

import duckdb

from storage.views.names import folded, identifier, literal

_COPIES = {
    "$grid": "_focused_grid AS grid",
    "stored.grid": "_focused_grid AS grid",
    "stored.analyses": "_focused_analyses",
    "$uses": "_focused_uses",
    "$in_slice": "true",
}
_MEASURED = "stored.measured('$uses')"


class Focus:
    """A query that asks only about this setting gives the same rows as it would over the whole store."""

    analysed_grid = "_focused_grid LEFT JOIN _focused_analyses ON analysis = _analysis"

    def __init__(self, connection: duckdb.DuckDBPyConnection, bodies: Mapping[str, str], condition: str) -> None:
        """`bodies` has the query of each view, and `condition` picks one row of `stored.grid`."""
        self._cursor, self._bodies = connection.cursor(), dict(bodies)  # no other cursor sees its temporary tables
        self._copy("_focused_grid", "stored.grid", condition)
        ((sweep, fit_setting, analysis),) = self._cursor.sql(
            "SELECT sweep, _fit_setting, _analysis FROM _focused_grid"
        ).fetchall()
        self._copy("_focused_analyses", "stored.analyses", f"analysis = {analysis}::UBIGINT")
        self._copy("_focused_uses", "stored.uses", f"sweep = {literal(sweep)} AND _fit_setting = {fit_setting}")
        self._measured = f"narrowed.{identifier(f'measured {fit_setting} {sweep.encode().hex()}')}"

    def _copy(self, name: str, source: str, condition: str) -> None:
        self._cursor.execute(f"CREATE TEMPORARY TABLE {name} AS FROM {source} WHERE {condition}")

    def sql(self, query: str) -> duckdb.DuckDBPyRelation:
        self._shadow_views_of(query)
        return self._cursor.sql(query)

    def rows(self, query: str) -> list[dict[str, Any]]:
        """A relation would bind the query twice, and binding is most of the work."""
        self._shadow_views_of(query)
        result = self._cursor.execute(query)
        names = [name for name, *_ in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def _shadow_views_of(self, query: str) -> None:
        for name in self._bodies.keys() & set(re.findall(r"\w+", folded(query))):
            self._shadow(name)

    def _shadow(self, name: str) -> None:
        body = self._bodies[name]
        if _MEASURED in body:  # settings that differ only in their weights share this table
            self._cursor.execute(
                f"CREATE TABLE IF NOT EXISTS {self._measured} AS FROM stored.measured('_focused_uses')"
            )
        for whole, copy in ({_MEASURED: self._measured} | _COPIES).items():
            body = body.replace(whole, copy)
        self._cursor.execute(f"CREATE TEMPORARY VIEW {identifier(name)} WITH (DEFER_BINDING) AS {body}")
        del self._bodies[name]
