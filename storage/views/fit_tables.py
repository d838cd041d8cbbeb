"""The view of a table that learners make. Several learners may use its name, each with columns of its own."""

from collections.abc import Sequence

from storage.store.fits import FitTable
from storage.views.names import free_names, identifier, literal
from storage.views.parameters import column_identity


class FitView:
    def __init__(self, name: str, versions: Sequence[FitTable], taken: Sequence[str]) -> None:
        """The versions share a table's name. `taken` has the names of the view's other columns."""
        self._name, self._versions = name, versions
        self._columns: dict[tuple[str, str], tuple[str, str]] = {}  # by identity: the first one's name and kind
        for table in versions:
            for column, kind in table.columns.items():
                self._columns.setdefault(column_identity(column, kind), (column, kind))
        names = free_names([column for column, _ in self._columns.values()], [*taken, "trial"])
        self._names = dict(zip(self._columns, names, strict=True))

        self.shown: dict[str, str] = {}  # the expression of each public column
        for name, (_, kind) in zip(names, self._columns.values(), strict=True):
            stored = f"fit.{identifier(name)}"
            self.shown[name] = _as_running_text(stored, kind)
            if kind.endswith("phones"):  # again with their spaces, since joined IPA cannot be split
                self.shown[free_names([f"{name}_phones"], names)[0]] = stored

    @property
    def stored_rows(self) -> str:
        """A query for the rows of every version, as they are stored."""
        selections = []
        for table in self._versions:
            columns = [
                f"{identifier(column)} AS {identifier(self._names[column_identity(column, kind)])}"
                for column, kind in table.columns.items()
            ]
            selections.append(f"SELECT trial, {', '.join(columns)} FROM stored.{identifier(table.id)}")
        return " UNION ALL BY NAME ".join(selections)

    def query(self, columns: str) -> str:
        """A query for the rows of every setting whose trial or front end made the table."""
        shown = ", ".join(f"{expression} AS {identifier(name)}" for name, expression in self.shown.items())
        return f"""
            SELECT {columns}
            FROM $grid
            JOIN (
                SELECT sweep, _fit_setting, fraction, size, replicate, {shown}
                FROM (
                    SELECT sweep, _fit_setting, trial, fraction, size, replicate
                    FROM $uses WHERE list_contains(tables, {literal(self._versions[0].name)})
                )
                JOIN fits.{identifier(self._name)} AS fit USING (trial)
            ) USING (sweep, _fit_setting)
        """


def _as_running_text(stored: str, kind: str) -> str:
    if kind == "phones":
        return f"replace({stored}, ' ', '')"
    if kind == "list of phones":
        return f"array_to_string(list_transform({stored}, lambda _word: replace(_word, ' ', '')), ' ')"
    return stored
