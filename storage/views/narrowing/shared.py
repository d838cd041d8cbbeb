"""The parts of a query that are computed once, and read both by the query and by its choices of settings."""

from graphlib import TopologicalSorter

import duckdb

from storage.views.names import folded
from storage.views.narrowing.syntax import Node, Syntax, nodes, replace

_PREFIX = "_shared_"


class Shared:
    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self.parts: dict[str, Node] = {}
        self._columns: dict[str, list[str] | None] = {}

    def add(self, node: Node) -> str:
        self.parts[name := f"{_PREFIX}{len(self.parts)}"] = node
        return name

    def share(self, node: Node) -> None:
        """Makes a subquery read its rows from a shared part."""
        replace(node, self._syntax.template(f"FROM {self.add(dict(node))}"))

    def text(self, node: Node) -> str:
        """The query, with the parts that it needs."""
        needs, waiting = {}, self._read_by(node)
        while waiting:
            name = waiting.pop()
            needs[name] = self._read_by(self.parts[name])
            waiting += [other for other in needs[name] if other not in needs]
        order = TopologicalSorter(needs).static_order()
        parts = ", ".join(f"{name} AS MATERIALIZED ({self._syntax.text(self.parts[name])})" for name in order)
        return f"WITH {parts} {self._syntax.text(node)}" if parts else self._syntax.text(node)

    def _read_by(self, tree: Node) -> list[str]:
        """A narrowed view is given the name of a part as text."""
        names = (value for node in nodes(tree) for value in (node.get("table_name"), node.get("text")))
        return [name for name in names if name in self.parts]

    def columns(self, node: Node) -> list[str] | None:
        """The folded names of a query's columns, or None if it does not stand by itself."""
        text = self.text(node)
        if text not in self._columns:
            try:
                self._columns[text] = list(map(folded, self._syntax.connection.sql(text).columns))
            except duckdb.Error:
                self._columns[text] = None
        return self._columns[text]
