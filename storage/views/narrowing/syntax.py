"""Queries as the trees of DuckDB's own parser."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import duckdb

from storage.views.names import folded

Node = dict[str, Any]


class Unsupported(Exception):
    """The query is to run as it was written."""


class Syntax:
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection
        self._templates: dict[str, str] = {}

    def _serialized(self, query: str) -> str:
        return self.connection.execute("SELECT json_serialize_sql(?)", [query]).fetchall()[0][0]

    def parse(self, query: str) -> Node:
        return _only_statement(self._serialized(query))

    def survives_printing(self, node: Node) -> bool:
        """Whether the tree still means the same once it is turned into text."""
        return _without_places(self.parse(self.text(node))) == _without_places(node)

    def template(self, query: str) -> Node:
        """A fresh tree of one of our own queries."""
        if query not in self._templates:
            self._templates[query] = self._serialized(query)
        return _only_statement(self._templates[query])

    def text(self, node: Node) -> str:
        tree = json.dumps({"error": False, "statements": [{"node": node}]})
        return self.connection.execute("SELECT json_deserialize_sql(?)", [tree]).fetchall()[0][0]

    def select(self, source: Node, conditions: Sequence[Node] = (), items: Sequence[Node] = ()) -> Node:
        """Without items, it selects every column."""
        node = self.template("FROM t")
        return node | {
            "from_table": source,
            "where_clause": self.conjunction(conditions),
            "select_list": list(items) or node["select_list"],
        }

    def conjunction(self, conditions: Sequence[Node]) -> Node | None:
        if len(conditions) < 2:
            return next(iter(conditions), None)
        return self.expression("a AND b") | {"children": list(conditions)}

    def expression(self, text: str) -> Node:
        return self.template(f"SELECT {text}")["select_list"][0]

    def source(self, text: str) -> Node:
        return self.template(f"FROM {text}")["from_table"]

    def subquery(self, node: Node, alias: str) -> Node:
        source = self.source("(FROM t)")
        source["subquery"]["node"] = node
        return source | {"alias": alias}

    @cached_property
    def _steady_functions(self) -> set[str]:
        query = """SELECT function_name FROM duckdb_functions() GROUP BY ALL
            HAVING bool_and(function_type = 'scalar' AND stability <> 'VOLATILE')"""
        return {name for (name,) in self.connection.execute(query).fetchall()} | {"unnest", "range", "generate_series"}

    def is_repeatable(self, tree: Node) -> bool:
        """Whether it is sure to give the same rows twice. Even a sum can differ, by the order of its terms."""
        for node in nodes(tree):
            if node.get("sample") or node.get("distinct_on_targets") or node.get("class") == "WINDOW":
                return False
            if "LIMIT" in kind_of(node) or kind_of(node) in ("PIVOT", "SHOW_REF"):
                return False
            if node.get("ref_type", "REGULAR") not in ("REGULAR", "CROSS", "NATURAL"):
                return False
            is_call = node.get("class") == "FUNCTION" and not node["is_operator"]
            if is_call and folded(node["function_name"]) not in self._steady_functions:
                return False
        return True


def kind_of(node: Node) -> str:
    """Some nodes have the type of a value under the same key."""
    return node["type"] if isinstance(node.get("type"), str) else ""


def _only_statement(serialized: str) -> Node:
    parsed = json.loads(serialized)
    if parsed["error"] or len(parsed["statements"]) != 1:
        raise Unsupported
    return parsed["statements"][0]["node"]


def _without_places(tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: _without_places(part) for key, part in tree.items() if not key.startswith("query_location")}
    return [_without_places(part) for part in tree] if isinstance(tree, list) else tree


def children(tree: Any) -> Iterator[Node]:
    for part in tree.values() if isinstance(tree, dict) else tree:
        if isinstance(part, dict):
            yield part
        elif isinstance(part, list):
            yield from children(part)


def nodes(tree: Node) -> Iterator[Node]:
    yield tree
    for child in children(tree):
        yield from nodes(child)


def contains(tree: Node, node: Node | None) -> bool:
    return any(each is node for each in nodes(tree))


def replace(node: Node, other: Node) -> None:
    node.clear()
    node.update(other)


def conjuncts(condition: Node | None) -> list[Node]:
    if condition and condition["type"] == "CONJUNCTION_AND":
        return [part for child in condition["children"] for part in conjuncts(child)]
    return [condition] if condition else []


def name_of(source: Node) -> str:
    """The name of the table or table function that a part of FROM reads, if it reads one."""
    if kind_of(source) == "TABLE_FUNCTION":
        return source["function"].get("function_name", "")
    return source["table_name"] if kind_of(source) == "BASE_TABLE" else ""


def schema_of(source: Node) -> str:
    if source["type"] == "TABLE_FUNCTION":
        return source["function"].get("schema", "")
    return source["schema_name"]


def alias_of(source: Node) -> str:
    return source["alias"] or name_of(source)
