"""The setting columns of a store's parameters.

Learners that use one name for the same sort of value share its column. Text and numbers cannot share one.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from storage.store.manifest import Parameter
from storage.views.names import folded, free_names, identifier

_SQL_TYPES = {"bool": "BOOLEAN", "int": "BIGINT", "float": "DOUBLE", "weight": "DOUBLE", "str": "VARCHAR"}


def column_identity(name: str, kind: str) -> tuple[str, str]:
    """Values with the same identity share a column."""
    return folded(name), "number" if kind in ("int", "float", "weight") else kind


def stored_name(name: str, kind: str) -> str:
    """The column in a sweep's files. One name with two kinds has two, so that no file changes another's type."""
    return f"_{kind}_{folded(name)}"


@dataclass(eq=False)
class ParameterColumn:
    name: str  # in the view `settings`
    alias: str  # in `stored.grid`
    kind: str
    is_input: bool
    parameters: list[Parameter] = field(default_factory=list)  # whose values it shows; none if no sweep has it

    @property
    def expression(self) -> str:
        """Its value, from the settings and fit settings as they are stored."""
        kinds = {parameter.kind for parameter in self.parameters} or {self.kind}
        sql_type = _SQL_TYPES[kinds.pop()] if len(kinds) == 1 else "DOUBLE"
        sources = dict.fromkeys(f"{identifier(each.stored_as)}::{sql_type}" for each in self.parameters)
        if len(sources) > 1:
            return f"coalesce({', '.join(sources)})"
        return next(iter(sources), f"NULL::{sql_type}")


def parameter_columns(
    stored: Iterable[Parameter], built_in: Iterable[Parameter], taken: Iterable[str]
) -> list[ParameterColumn]:
    """Those of the input come first, then the built-in ones. One that no sweep has yields its name to a user's."""
    stored = list(dict.fromkeys(stored))
    in_use = {_identity(parameter) for parameter in stored}
    names_in_use = {name for name, *_ in in_use}
    standing = [
        each for each in built_in if each.is_input or _identity(each) in in_use or folded(each.name) not in names_in_use
    ]
    firsts: dict[tuple[str, str, bool], Parameter] = {}
    for parameter in sorted([*standing, *stored], key=lambda each: not each.is_input):
        firsts.setdefault(_identity(parameter), parameter)

    names = free_names([first.name for first in firsts.values()], taken)
    columns = {
        identity: ParameterColumn(name, f"_p{position}", first.kind, first.is_input)
        for position, (name, (identity, first)) in enumerate(zip(names, firsts.items(), strict=True))
    }
    for parameter in stored:
        columns[_identity(parameter)].parameters.append(parameter)
    return list(columns.values())


def _identity(parameter: Parameter) -> tuple[str, str, bool]:
    return *column_identity(parameter.name, parameter.kind), parameter.is_input
