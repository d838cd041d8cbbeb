"""Fills a template, and escapes all that goes into it."""

import re
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from sweeps.wording import cell

PRINTED_CHARACTERS = 95  # that surely fit across a sheet, in a table's type
_HYPHENATED = re.compile(r"(?<!\S)((?=\S*[-/])\S{2,24})(?!\S)")


def _unbroken(text: str) -> Markup:
    """A browser would break -d/-t at its hyphens."""
    parts = enumerate(_HYPHENATED.split(text))
    return Markup().join(Markup('<span class="word">%s</span>') % part if place % 2 else part for place, part in parts)


def _breakable(name: str) -> Markup:
    return escape(name).replace("_", Markup("_<wbr>"))


def _has_numbers(rows: list[dict[str, Any]], column: str) -> bool:
    return any(isinstance(row[column], int | float) for row in rows)


def _printed_share(rows: list[dict[str, Any]]) -> float:
    """How much of a table would fit across a sheet, were each column as wide as its longest word."""
    columns = ([*name.split("_"), *(word for row in rows for word in cell(row[name]).split())] for name in rows[0])
    return min(round(PRINTED_CHARACTERS / sum(max(map(len, words)) + 1 for words in columns), 2), 1)


def rendered(template: str, package: str | None = None, /, **values: Any) -> str:
    """The template is one of this room's, or lies in the folder templates of that package."""
    loader = ChoiceLoader([PackageLoader(__package__, "."), *([PackageLoader(package)] if package else [])])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"cell": cell, "unbroken": _unbroken, "breakable": _breakable}
    environment.filters |= {"has_numbers": _has_numbers, "printed_share": _printed_share}
    return environment.get_template(template).render(values)
