"""Takes the WITH clauses out of a query, so that what a name means no longer depends on where it stands."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import NamedTuple

from storage.views.names import READING_TEXT_AS_SQL, folded
from storage.views.narrowing.shared import Shared
from storage.views.narrowing.syntax import Node, Syntax, Unsupported, alias_of, children, kind_of, name_of, replace


class _Table(NamedTuple):
    definition: Node
    is_nested: bool
    readers: list[Node]


def dissolve(query: Node, syntax: Syntax, shared: Shared, is_derived: Callable[[Node], bool]) -> None:
    """Puts each table of a WITH clause where it is read, unless it must be computed just once."""
    tables: list[_Table] = []
    _gather(query, {}, tables, is_nested=False)
    for definition, is_nested, readers in tables:
        body = definition["query_node"]
        if is_nested and shared.columns(body) is None:
            raise Unsupported
        if definition["aliases"]:
            body = syntax.select(syntax.subquery(body, "_renamed") | {"column_name_alias": definition["aliases"]})
        may_move = (len(readers) == 1 and is_derived(body)) or syntax.is_repeatable(body)
        if not may_move or definition["materialized"] == "CTE_MATERIALIZE_ALWAYS":
            shared.share(body)
        for reader in readers:
            kept = {key: reader[key] for key in ("column_name_alias", "sample")}
            replace(reader, syntax.subquery(deepcopy(body), alias_of(reader)) | kept)


def _gather(node: Node, scope: Mapping[str, _Table], tables: list[_Table], is_nested: bool) -> None:
    """Lists each table after those that it reads."""
    name = folded(name_of(node))
    names_by_text = name in READING_TEXT_AS_SQL or (kind_of(node) == "SHOW_REF" and node.get("table_name"))
    if kind_of(node) == "RECURSIVE_CTE_NODE" or (scope and names_by_text):
        raise Unsupported
    if kind_of(node) == "BASE_TABLE" and not node["schema_name"] and name in scope:
        scope[name].readers.append(node)
    if "cte_map" in node:
        entries, node["cte_map"]["map"] = node["cte_map"]["map"], []
        for entry in entries:
            _gather(entry["value"], scope, tables, is_nested=True)
            tables.append(_Table(entry["value"], is_nested, []))
            scope = {**scope, folded(entry["key"]): tables[-1]}
    for child in children(node):
        _gather(child, scope, tables, is_nested=True)
