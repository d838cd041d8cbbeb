"""Names in SQL. A user's name is never refused: where it is taken, it gets a prefix.

Private names begin with an underscore, which no parameter can.
"""

import string
from collections.abc import Iterable

PREFIX = "learner_"
ID_COLUMNS = ("sweep", "setting", "point")
SAMPLE_COLUMNS = ("fraction", "size", "replicate")
OWN_VIEWS = (
    *("settings", "reference_settings", "scores", "curves", "onsets", "orders", "trials", "sweeps"),
    *("verdict_shares", "parameter_ranges", "census", "pairs", "luck", "onset_intervals"),
    *("margins", "nearest_changes", "sensitivity", "specifications", "age_mappings", "finding_conflicts"),
    *("next_experiments", "likelihoods", "evidence", "posteriors", "posterior_maps", "predictions"),
)
"""The views that every learner has."""
READING_TEXT_AS_SQL = frozenset({"query", "query_table", "histogram", "histogram_values"})
"""DuckDB's table functions that take a query or a table's name."""

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def folded(name: str) -> str:
    """The name as DuckDB compares it: letter case counts only outside ASCII."""
    return name.translate(_ASCII_LOWER)


def free_name(name: str, taken: Iterable[str]) -> str:
    taken = set(map(folded, taken))
    while folded(name) in taken:
        name = PREFIX + name
    return name


def free_names(names: Iterable[str], taken: Iterable[str]) -> list[str]:
    """A distinct name for each. One that is free keeps itself, even if another's prefixed form would be the same."""
    names, taken = list(names), list(taken)
    chosen: dict[int, str] = {}
    used = set(map(folded, taken))
    for position, name in enumerate(names):
        if folded(name) not in used:
            chosen[position] = name
            used.add(folded(name))
    for position, name in enumerate(names):
        if position not in chosen:
            chosen[position] = free_name(name, used)
            used.add(folded(chosen[position]))
    return [chosen[position] for position in range(len(names))]


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
