"""DuckDB would weigh every setting, and only then join the few that a query wants. So they are chosen first."""

from collections.abc import Iterator
from contextlib import suppress
from graphlib import CycleError

import duckdb

from storage.views.derived import KEY, DerivedViews
from storage.views.narrowing.outlines import Outliner, is_open_join, is_open_subquery, reads_derived, view_in
from storage.views.narrowing.shared import Shared
from storage.views.narrowing.syntax import (
    Node,
    Syntax,
    Unsupported,
    alias_of,
    conjuncts,
    contains,
    kind_of,
    nodes,
    replace,
)
from storage.views.narrowing.with_clauses import dissolve


def narrowed(query: str, syntax: Syntax, views: DerivedViews, has_few_trials: bool) -> str | None:
    """A query with the same rows, or None if there is nothing to gain. Its columns may have other names."""
    with suppress(Unsupported, CycleError, RecursionError, duckdb.Error):
        root = syntax.parse(query)
        # DuckDB applies a plain WHERE to the settings by itself, though it still reads the rows of every trial.
        is_plain = not any(kind_of(node) == "JOIN" or "subquery_type" in node for node in nodes(root))
        if not (is_plain and has_few_trials) and syntax.survives_printing(root):
            return _Rewrite(syntax, views).of(root)
    return None


class _Rewrite:
    def __init__(self, syntax: Syntax, views: DerivedViews) -> None:
        self._syntax, self._views, self._shared = syntax, views, Shared(syntax)

    def of(self, root: Node) -> str | None:
        dissolve(root, self._syntax, self._shared, lambda tree: reads_derived(tree, self._views))
        targets = [node for tree in self._trees(root) for node in nodes(tree) if view_in(node, self._views)]
        # The deepest first: once a subquery is shared, the query around it has no say in its settings.
        targets.sort(key=lambda target: -len(self._enclosing(target, root)))
        choices = [(target, choice) for target in targets if (choice := self._choose(target, root))]
        for target, choice in choices:
            self._narrow(target, choice)
        return self._shared.text(root) if choices else None

    def _trees(self, root: Node) -> list[Node]:
        return [root, *self._shared.parts.values()]

    def _enclosing(self, target: Node, root: Node) -> list[Node]:
        """The SELECTs that the target is in, from the outermost."""
        selects = (node for tree in self._trees(root) for node in nodes(tree) if kind_of(node) == "SELECT_NODE")
        return [select for select in selects if contains(select, target)]

    def _choose(self, target: Node, root: Node) -> str | None:
        """Makes a shared part with the keys of the settings that the query can use, and returns its name."""
        enclosing = self._enclosing(target, root)
        for depth, select in enumerate(enclosing):
            if any(source is target for source in _open_sources(select["from_table"])):
                outliner = Outliner(self._syntax, self._shared, self._views, target)
                from_outside = list(self._correlations(select, enclosing[depth - 1])) if depth else []
                keys = outliner.rows_of(select, [self._syntax.expression(KEY)], from_outside)
                if keys and outliner.has_conditions:
                    return self._shared.add(
                        keys | {"modifiers": self._syntax.template("SELECT DISTINCT 1")["modifiers"]}
                    )
        return None

    def _correlations(self, inner: Node, outer: Node) -> Iterator[Node]:
        """For each condition `x = outer.y` of a subquery, gives `x IN (SELECT outer.y ...)`."""
        source = outer["from_table"]
        if contains(source, inner):
            is_lateral = is_open_join(source) and source["join_type"] != "RIGHT" and contains(source["right"], inner)
            if not is_lateral or source["right"].get("subquery", {}).get("node") is not inner:
                return
            outer = outer | {"from_table": source["left"]}
        elif len(outer["group_sets"]) > 1:
            return
        outer = outer | {
            "where_clause": self._syntax.conjunction(
                [each for each in conjuncts(outer["where_clause"]) if not contains(each, inner)]
            )
        }
        inner_aliases = {alias_of(node).lower() for node in nodes(inner["from_table"]) if "column_name_alias" in node}
        for condition in conjuncts(inner["where_clause"]):
            if condition["type"] != "COMPARE_EQUAL":
                continue
            for own, theirs in [(condition["left"], condition["right"]), (condition["right"], condition["left"])]:
                names = theirs.get("column_names", [])
                if len(names) != 2 or names[0].lower() in inner_aliases:
                    continue
                if values := Outliner(self._syntax, self._shared, self._views, None).rows_of(outer, [theirs]):
                    among = self._syntax.expression("a IN (FROM t)") | {"child": own}
                    among["subquery"]["node"] = values
                    yield among

    def _narrow(self, target: Node, choice: str) -> None:
        view = view_in(target, self._views) or ""
        call = self._syntax.source(f"{self._views.narrowed(view)}('{choice}')")
        if "function" in target:
            call["function"]["arguments"] += target["function"]["arguments"]
        replace(target, call | {"alias": alias_of(target)})


def _open_sources(source: Node) -> Iterator[Node]:
    """The parts of FROM that an outline can reach."""
    if is_open_join(source):
        yield from _open_sources(source["left"])
        yield from _open_sources(source["right"])
    elif is_open_subquery(source):
        yield from _open_sources(source["subquery"]["node"]["from_table"])
    else:
        yield source
