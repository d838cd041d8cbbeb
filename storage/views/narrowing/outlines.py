"""The outline of a query: what is left when each derived view has only its setting columns.

Whatever cannot be worked out from those is left out, so an outline may have rows too many, but never too few. Each
row of the query has a row in the outline that agrees with it on the outline's columns. DuckDB's binder decides what
can be worked out.
"""

from collections.abc import Sequence
from typing import NamedTuple

from storage.views.derived import KEY, DerivedViews
from storage.views.names import folded
from storage.views.narrowing.shared import Shared
from storage.views.narrowing.syntax import (
    Node,
    Syntax,
    alias_of,
    conjuncts,
    contains,
    kind_of,
    name_of,
    nodes,
    replace,
    schema_of,
)

_SIDES = {"left": "right", "right": "left"}
# The side whose rows come out even if the other side has no match.
_LEADING_SIDE = {"INNER": None, "SEMI": "left", "ANTI": "left", "LEFT": "left", "RIGHT": "right"}


class Outline(NamedTuple):
    source: Node
    visible: Node  # the part of it that conditions may read. An outer join hides the target, which may become NULL
    is_exact: bool = False  # whether nothing was left out


class Outliner:
    """Outlines for one mention of a derived view, the target. Its settings' keys come out as a column."""

    def __init__(self, syntax: Syntax, shared: Shared, views: DerivedViews, target: Node | None) -> None:
        self._syntax, self._shared, self._views, self._target = syntax, shared, views, target
        self._is_summarised = False
        self.has_conditions = False

    def rows_of(self, query: Node, items: Sequence[Node], also: Sequence[Node] = ()) -> Node | None:
        """A query for these items, from the outline of the FROM and WHERE of a SELECT. `also` has more conditions."""
        outline = None if query["sample"] else self._source(query["from_table"])
        if outline is None:
            return None
        rows = self._filtered(outline, query, also) | {"select_list": list(items)}
        return rows if self._shared.columns(rows) else None

    def _filtered(self, outline: Outline, query: Node, also: Sequence[Node] = ()) -> Node:
        conditions = [*conjuncts(query["where_clause"]), *also]
        return self._syntax.select(outline.source, self._usable(conditions, outline.visible))

    def _source(self, source: Node) -> Outline | None:
        if view := view_in(source, self._views):
            name = self._views.settings_of(view, with_key=source is self._target)
            settings = self._syntax.source(name) | {"alias": alias_of(source)}
            return Outline(settings, settings)
        has_target = contains(source, self._target)
        if is_open_join(source):
            return self._join(source)
        if is_open_subquery(source) and reads_derived(source, self._views):
            query = source["subquery"]["node"]
            is_summary = not self._syntax.is_repeatable(query | {"from_table": None, "where_clause": None})
            self._is_summarised |= has_target and is_summary
            # A summary may pick few settings, and so is worth computing first. But two must not wait for each other.
            if has_target or self._is_summarised or not is_summary:
                return self._subquery(source, has_target)
        return None if has_target else self._as_it_is(source)

    def _as_it_is(self, source: Node) -> Outline | None:
        if not self._may_run_twice(source):
            is_subquery = kind_of(source) == "SUBQUERY" and not source["sample"]
            rows = source["subquery"]["node"] if is_subquery else self._syntax.select(dict(source))
            if not (is_subquery or name_of(source)) or self._shared.columns(rows) is None:
                return None
            self._shared.share(rows)
            if not is_subquery:
                replace(source, self._syntax.subquery(rows, alias_of(source)))
        return Outline(source, source, is_exact=True)

    def _may_run_twice(self, tree: Node) -> bool:
        return not reads_derived(tree, self._views) and self._syntax.is_repeatable(tree)

    def _join(self, join: Node) -> Outline | None:
        leading = _LEADING_SIDE[join["join_type"]]
        main = next((side for side in _SIDES if contains(join[side], self._target)), leading or "left")
        other = _SIDES[main]
        if (own := self._source(join[main])) is None:
            return None
        alone = None if leading == other else own._replace(is_exact=False)
        if (beside := self._source(join[other])) is None:
            return alone
        sides = {main: own, other: beside}
        visible = {side: outline.visible for side, outline in sides.items()}
        columns = [self._columns(source) for source in visible.values()]
        both = self._syntax.source("a CROSS JOIN b") | visible
        if self._columns(both) is None:
            return alone if self._columns(own.visible) else None

        common = [name for name in columns[0] or [] if name in (columns[1] or [])]
        is_natural = join["ref_type"] == "NATURAL"
        using = common if is_natural else [name for name in join["using_columns"] if folded(name) in common]
        conditions = self._usable(conjuncts(join["condition"]), both)
        is_whole = not is_natural and len(using + conditions) == len(
            join["using_columns"] + conjuncts(join["condition"])
        )
        # Where a row without a match comes out, a match too many would lose that row.
        shows_unmatched = leading == main and join["join_type"] != "SEMI"
        if (shows_unmatched and not (is_whole and beside.is_exact)) or not (is_whole or using or conditions):
            return alone

        self.has_conditions |= bool(using)
        joined = join | {
            "join_type": "INNER" if leading == other else join["join_type"],
            "ref_type": "REGULAR" if using or conditions else "CROSS",
            "using_columns": using,
            "condition": self._syntax.conjunction(conditions),
            "is_implicit": False,
        }
        return Outline(
            joined | {side: outline.source for side, outline in sides.items()},
            beside.visible if leading == other else joined | visible,
            is_whole and own.is_exact and beside.is_exact,
        )

    def _subquery(self, source: Node, has_target: bool) -> Outline | None:
        """Keeps the columns that pass through unchanged. Under GROUP BY, those keep or drop a group as a whole."""
        query = source["subquery"]["node"]
        names = self._shared.columns(query)
        if not names or len(set(names)) < len(names) or (inner := self._source(query["from_table"])) is None:
            return None
        items = [item for item in query["select_list"] if self._passes_through(item, inner)]
        if has_target and not any(item["class"] == "STAR" and not item["relation_name"] for item in items):
            items.append(self._syntax.expression(KEY))
        if not items:
            return None
        outline = self._syntax.subquery(self._filtered(inner, query) | {"select_list": items}, source["alias"])
        return Outline(outline, outline)

    def _passes_through(self, item: Node, inner: Outline) -> bool:
        if item["class"] == "STAR":
            is_plain = not any(item[key] for key in ("columns", "replace_list", "rename_list"))
            if not is_plain or inner.visible != inner.source:
                return False
        elif item["class"] != "COLUMN_REF" or self._may_read_otherwise(item, inner.visible):
            return False
        return self._shared.columns(self._syntax.select(inner.visible, (), [item])) is not None

    def _columns(self, source: Node, conditions: Sequence[Node] = ()) -> list[str] | None:
        return self._shared.columns(self._syntax.select(source, conditions))

    def _usable(self, conditions: Sequence[Node], source: Node) -> list[Node]:
        """The conditions that mean in the outline what they mean in the query."""
        usable = [
            condition
            for condition in conditions
            if not contains(condition, self._target)
            and not self._may_read_otherwise(condition, source)
            and self._columns(source, [condition])
            and self._settle(condition)
        ]
        self.has_conditions |= bool(usable)
        return usable

    def _may_read_otherwise(self, expression: Node, source: Node) -> bool:
        """Where an outline lacks a column such as `user`, SQL gives that name a meaning of its own."""
        names = (node for node in nodes(expression) if node.get("class") == "COLUMN_REF")
        nothing = self._syntax.template("SELECT 1")
        return _reads_whole_rows(expression, source) or any(
            self._shared.columns(nothing | {"select_list": [name]}) for name in names
        )

    def _settle(self, expression: Node) -> bool:
        """Shares the subqueries that could differ a second time. Says whether the expression is repeatable now."""
        for node in nodes(expression):
            if node.get("subquery_type") in ("SCALAR", "ANY"):
                query = node["subquery"]["node"]
                if not self._may_run_twice(query) and self._shared.columns(query):
                    self._shared.share(query)
        return self._may_run_twice(expression)


def view_in(source: Node, views: DerivedViews) -> str | None:
    """The derived view that a part of FROM reads whole, under its own column names."""
    name = folded(name_of(source))
    if name not in views or source["sample"] or source["column_name_alias"]:
        return None
    is_ours = folded(schema_of(source)) in ("", "main") and views.is_macro(name) == ("function" in source)
    return name if is_ours and source.get("with_ordinality") != "WITH_ORDINALITY" else None


def reads_derived(tree: Node, views: DerivedViews) -> bool:
    return any(folded(name_of(node)) in views for node in nodes(tree))


def is_open_join(source: Node) -> bool:
    return (
        source["type"] == "JOIN"
        and source["join_type"] in _LEADING_SIDE
        and source["ref_type"] in ("REGULAR", "CROSS", "NATURAL")
        and not (source["sample"] or source["alias"])
    )


def is_open_subquery(source: Node) -> bool:
    """Whether each row, or each group, comes out as it would without the others."""
    if source["type"] != "SUBQUERY" or source["sample"] or source["column_name_alias"]:
        return False
    query = source["subquery"]["node"]
    return (
        query["type"] == "SELECT_NODE"
        and not (query["sample"] or query["qualify"])
        and len(query["group_sets"]) <= 1
        and all(
            each["type"] == "ORDER_MODIFIER" or each.get("distinct_on_targets") == [] for each in query["modifiers"]
        )
        and not any(node.get("class") == "WINDOW" for node in nodes(query | {"from_table": None}))
    )


def _reads_whole_rows(expression: Node, source: Node) -> bool:
    """Whether it may take columns other than by name, and so would get others from an outline."""
    aliases = {folded(alias_of(node)) for node in nodes(source) if "column_name_alias" in node}
    for node in nodes(expression):
        if node.get("class") == "POSITIONAL_REFERENCE":
            return True
        if node.get("class") == "STAR" and (node["columns"] or node["relation_name"]):
            return True
        if node.get("class") == "COLUMN_REF" and folded(node["column_names"][-1]) in aliases:
            return True
    return False
