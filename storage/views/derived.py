"""The views whose rows are computed for each setting. Each has a twin that does so only for chosen settings."""

from typing import NamedTuple

import duckdb

from storage.views.names import folded, identifier

KEY = "_chosen_setting"
_CHOSEN = """
    _chosen_grid AS MATERIALIZED (FROM stored.grid WHERE _setting IN (FROM query_table(_keys))),
    _chosen_uses AS NOT MATERIALIZED (FROM stored.uses WHERE _fit_setting IN (SELECT _fit_setting FROM _chosen_grid))
"""


class Derived(NamedTuple):
    body: str  # with the placeholders $grid and $uses
    setting_columns: str
    argument: str | None  # of a table macro


class DerivedViews:
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self._views: dict[str, Derived] = {}
        self._made: set[str] = set()

    def __contains__(self, name: str) -> bool:
        return name in self._views

    def add(self, name: str, view: Derived) -> str:
        """Returns the query for every setting."""
        self._views[folded(name)] = view
        return _reading(view.body, "stored.grid", "stored.uses")

    def are_mentioned_in(self, query: str) -> bool:
        return any(name in folded(query) for name in self._views)

    def is_macro(self, name: str) -> bool:
        return self._views[name].argument is not None

    def settings_of(self, name: str, with_key: bool) -> str:
        """The name of a view with just the setting columns, as this one calls them."""
        view = f"narrowed.{identifier(f'{name} keys' if with_key else f'{name} settings')}"
        columns = self._views[name].setting_columns + (f", _setting AS {KEY}" if with_key else "")
        self._make(f"CREATE VIEW {view} WITH (DEFER_BINDING) AS SELECT {columns} FROM stored.grid")
        return view

    def narrowed(self, name: str) -> str:
        """The name of the twin: a macro that takes the name of a table of keys, and then the view's own argument."""
        view, macro = self._views[name], f"narrowed.{identifier(name)}"
        arguments = f"_keys, {view.argument}" if view.argument else "_keys"
        body = _reading(view.body, "_chosen_grid", "_chosen_uses")
        self._make(f"CREATE MACRO {macro}({arguments}) AS TABLE WITH {_CHOSEN} FROM ({body})")
        return macro

    def _make(self, statement: str) -> None:
        if statement not in self._made:
            self._connection.execute(statement)
            self._made.add(statement)


def _reading(body: str, grid: str, uses: str) -> str:
    return body.replace("$grid", grid).replace("$uses", uses)
