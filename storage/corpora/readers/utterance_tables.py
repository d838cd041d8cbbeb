"""A table with a row for each utterance, and perhaps its speaker and the child's age."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from learners.errors import InputError
from storage.corpora.children import Visit
from storage.corpora.corpus import Account
from storage.corpora.readers.columns import AGES, CHILDREN, ROLES, SPEAKERS, STUDIES
from storage.corpora.readers.speakers import Choice, Speaker, is_of_age, limits_age, no_utterance_chosen
from storage.corpora.reading import Reading, Scope
from storage.user_tables import Table

# As R, pandas, Praat and Excel write them. In lower case, na and nan are words.
_MISSING_VALUES = frozenset(
    ["NA", "N/A", "<NA>", "NaN", "NULL", "--undefined--", "#N/A", "#NAME?", "#VALUE!", "#REF!", "#NULL!"]
)


def utterance_lines(table: Table, column: str, reading: Reading, account: Account) -> list[str]:
    """The utterance on each line of the file, with none on a line that is not chosen."""
    account.scopes.add(Scope.UTTERANCE_TABLES)
    cells = table.column(column)
    rows = _rows_of_speakers(table, _rows_of_age(table, reading, account), column, reading, account)
    lines = [""] * max(table.lines, default=0)
    for row in rows:
        line, cell = table.lines[row], cells[row]
        if not cell:
            account.skipped[line] = "an empty cell", ""
        elif cell in _MISSING_VALUES and line not in table.literal_na_lines:
            account.skipped[line] = "a missing value", cell
        else:
            lines[line - 1] = cell
    _note_visits(table, column, account)
    return lines


def _note_visits(table: Table, column: str, account: Account) -> None:
    children, ages = _filled_cells(table, CHILDREN, column), _filled_cells(table, AGES, column)
    if not any(children) and not any(ages):
        return
    runs = groupby(zip(_filled_cells(table, STUDIES, column), children, ages, strict=True))
    visits, row = [], 0
    for cells, rows in runs:
        visits.append((table.lines[row], *cells))
        row += sum(1 for _ in rows)
    lines, _, _, written = zip(*visits, strict=True)
    try:
        months = replace(table, columns={"age": written}, lines=lines).numbers("age").tolist()
    except InputError as error:  # which matters only if the ages are asked for
        months, account.age_fault = [math.nan] * len(visits), str(error)
        account.notes.append(f"The ages cannot be used. {error}")
    account.visits = [
        Visit(line, _name(study), _name(child), age)
        for (line, study, child, _), age in zip(visits, months, strict=True)
    ]


def _rows_of_age(table: Table, reading: Reading, account: Account) -> Sequence[int]:
    column = table.find(AGES)
    if not column or not limits_age(reading):
        return range(len(table.lines))
    account.scopes.add(Scope.AGES)
    ages = table.numbers(column).tolist()
    rows = [row for row, age in enumerate(ages) if not math.isnan(age) and is_of_age(math.floor(age), reading)]
    if len(rows) < len(ages):
        account.notes.append(f"Left out for the child's age, or for giving none: {len(ages) - len(rows):,}.")
    if not rows:
        raise InputError(f"{table.path}: {no_utterance_chosen(account)}")
    return rows


def _rows_of_speakers(
    table: Table, rows: Sequence[int], column: str, reading: Reading, account: Account
) -> Sequence[int]:
    codes, roles = _filled_cells(table, SPEAKERS, column), _filled_cells(table, ROLES, column)
    if not any(codes) and not any(roles):
        return rows
    account.scopes.add(Scope.SPEAKERS)
    choice, chosen = Choice(reading), set()
    for (code, role), count in Counter((codes[row], roles[row]) for row in rows).items():
        speaker = Speaker(_name(code), _name(role))
        if not speaker.label and "all" not in map(str.lower, reading.speakers):
            first = next(row for row in rows if (codes[row], roles[row]) == (code, role))
            raise table.error(first, 'it has no speaker. Fill it in, or give speakers = "all".')
        if choice.takes(speaker, count):
            chosen.add((code, role))
    try:
        choice.report(account)
    except InputError as error:
        raise InputError(f"{table.path}: {error}") from error
    return [row for row in rows if (codes[row], roles[row]) in chosen]


def _filled_cells(table: Table, names: Sequence[str], utterance_column: str) -> Sequence[str]:
    """The cells of the first of these columns that has any, or else empty ones."""
    for name in names:
        if (column := table.find([name])) and column != utterance_column.lower() and any(table.columns[column]):
            return table.columns[column]
    return [""] * len(table.lines)


def _name(cell: str) -> str:
    """A speaker's code or role, which may have come from CHAT as *MOT: is written there."""
    return "" if cell in _MISSING_VALUES else cell.strip("*:")
