"""The DuckDB views over one published state of a store."""

import json
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from typing import NamedTuple

import duckdb
import pyarrow as pa

from storage.store.fits import FitTable
from storage.store.manifest import Manifest, Parameter, StoredFile
from storage.store.reader import Store
from storage.store.schemas import COLUMN_TYPES, SHARED_TABLES, SWEEP_TABLES
from storage.views.database import memory_cap, null_column, open_database, thread_count
from storage.views.derived import Derived, DerivedViews
from storage.views.fit_tables import FitView
from storage.views.focus import Focus
from storage.views.names import ID_COLUMNS, OWN_VIEWS, SAMPLE_COLUMNS, folded, free_names, identifier, literal
from storage.views.narrowing.rewrite import narrowed
from storage.views.narrowing.syntax import Syntax
from storage.views.parameters import parameter_columns
from storage.views.watching import Watch, watched_relations

SLICES_PER_THREAD = 2  # with one, a thread often takes two and leaves another idle
MAX_SLICES = 8
FEW_TRIALS_BYTES = 2_000_000
ASSUMED_ROWS = 10**9
"""Of what trials store. DuckDB holds in memory the side of a join that it takes to be smaller, and it cannot foresee
how settings multiply these rows. So it is told that they are many, and streams them."""
_VIEW_OR_TABLE_MACRO = re.compile(
    r".*?CREATE (?:OR REPLACE )?(?:VIEW (?P<private>stored\.)?|MACRO )(?P<name>\w+)"
    r"(?:\((?P<argument>\w+)\) AS TABLE| AS)\s(?P<body>.*)",
    re.DOTALL,
)
_COLUMNS = re.compile(r"\$columns\(([^)]*)\)")


class Standing(NamedTuple):
    """What the views have even if no sweep does."""

    data_columns: Mapping[str, str]  # with their kinds
    parameters: Sequence[Parameter]
    fit_tables: Sequence[FitTable]
    scripts: Sequence[str]  # of the built-in learners, run last


class Views:
    analysed_grid = "stored.grid LEFT JOIN stored.analyses ON analysis = _analysis"

    def __init__(self, store: Store, standing: Standing, harmed: Mapping[str, str], spill_folder: str) -> None:
        """`store` lists no damaged file. `harmed` has the error for each sweep that cannot be shown without one."""
        self._store, self._standing, self._harmed = store, standing, harmed
        self._names_by_view: dict[str, dict[str, str]] = {}
        self._bodies: dict[str, str] = {}  # of the public views, with their placeholders
        cap = memory_cap()
        self.connection = open_database(spill_folder, cap)
        self.connection.execute("CREATE SCHEMA stored; CREATE SCHEMA fits; CREATE SCHEMA narrowed")
        self.watch = Watch(self.connection, cap)
        self._watched = watched_relations(self.watch)
        # On a connection of their own, so as not to end a result that is still being read.
        self._syntax = Syntax(self.connection.cursor())
        self._derived = DerivedViews(self._syntax.connection)
        _create_sweep_tables(self.connection, store.manifest)

        self._fixed = [*ID_COLUMNS, *standing.data_columns]
        present = self._create_own_tables()
        stored = [each for sweep in store.manifest.sweeps.values() for each in sweep.parameters]
        self.parameters = parameter_columns(
            [each for each in stored if folded(each.stored_as) in present], standing.parameters, self._fixed
        )
        for name in ("views.sql", "trials.sql"):
            self.run(files(__package__).joinpath(name).read_text(encoding="utf-8"))
        self._create_fit_views()
        for script in standing.scripts:
            self.run(script)

    def seal(self) -> None:
        """From now on, the connection can reach no file but the store's own."""
        paths = [str(self._store.folder.path / file.name) for file in self._store.manifest.files()]
        self.connection.execute("SET allowed_paths = ?", [paths + [_without_globs(path) for path in paths]])
        self.connection.execute("SET enable_external_access = false; SET lock_configuration = true")

    def name_in(self, view: str, column: str) -> str:
        """What a column of the view `settings` is called in another view."""
        return self._names_by_view[view].get(column, column)

    def sql(self, query: str) -> duckdb.DuckDBPyRelation:
        """One SELECT, as a relation that runs under the watch."""
        relation = self._select(query)
        # In a harmed store, choosing settings apart from the rest of the query could meet an error that it avoids.
        if self._derived.are_mentioned_in(query) and not self._harmed:
            relation = self._narrowed(query, relation)
        return self._watched(relation)

    def focus(self, condition: str) -> Focus:
        """For quick queries about the one row of `stored.grid` that meets this condition."""
        return Focus(self.connection, self._bodies, condition)

    def _select(self, query: str) -> duckdb.DuckDBPyRelation:
        # query() takes nothing but a SELECT, and no COPY hidden inside one.
        return self.watch.run(lambda: self.connection.table_function("query", [query]))

    def _narrowed(self, query: str, as_written: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
        segments = self._store.manifest.segments
        trial_bytes = sum(file.size for segment in segments for table, file in segment.items() if table != "analyses")
        if (rewritten := narrowed(query, self._syntax, self._derived, trial_bytes < FEW_TRIALS_BYTES)) is None:
            return as_written
        try:
            relation = self._select(rewritten)
        except duckdb.Error:
            return as_written
        if relation.types != as_written.types:
            return as_written
        if relation.columns == as_written.columns:
            return relation
        names = enumerate(map(identifier, as_written.columns), 1)
        return relation.project(", ".join(f"#{position} AS {name}" for position, name in names))

    def revise_analyses(self, revised: pa.Table) -> None:
        """Shows these values in place of the stored ones. The table has the column `analysis`, and some others."""
        self.connection.from_arrow(revised).distinct().create("stored.revised")
        stored = list(self._store.manifest.files("analyses"))
        self._create_scan("stored.unrevised", SHARED_TABLES["analyses"], stored, may_differ=True)
        values = ", ".join(f"coalesce(new.{name}, old.{name}) AS {name}" for name in revised.column_names)
        joined = "stored.unrevised AS old LEFT JOIN stored.revised AS new USING (analysis)"
        self._create_view("stored.analyses", f"SELECT old.* REPLACE ({values}) FROM {joined}")

    def create_empty_table(self, name: str, schema: pa.Schema) -> None:
        self.connection.execute(f"CREATE TABLE {name} AS SELECT {', '.join(map(null_column, schema))} LIMIT 0")

    def run(self, script: str) -> None:
        """Runs SQL with these placeholders:

        $columns(a, b)  the setting columns under their public names, and then the view's own columns a and b
        $setting        the setting columns under their private names, for inner queries
        $data           the setting columns that every sweep has, from `corpus` to `seed`
        $inputs         the setting columns of the input's variants. $stored_inputs makes them of the fit settings
        $parameters     the stored parameters, under their private names
        $grid, $uses    stored.grid and stored.uses, but with only the settings that a query can use
        $in_slice       a condition on _setting. The view is repeated for each slice, so that all cores have work
        """
        aliases = [column.alias for column in self.parameters]
        inputs = {identifier(column.name): column.expression for column in self.parameters if column.is_input}
        placeholders = {
            "$inputs": ", ".join(inputs),
            "$stored_inputs": ", ".join(f"{expression} AS {name}" for name, expression in inputs.items()),
            "$setting": ", ".join([*self._fixed, *aliases]),
            "$data": ", ".join(name for name in self._standing.data_columns if name != "learner"),
            "$parameters": ", ".join(f"{column.expression} AS {column.alias}" for column in self.parameters),
        }
        for statement in script.split(";\n"):
            for placeholder, text in placeholders.items():
                statement = statement.replace(placeholder, text)
            created = _VIEW_OR_TABLE_MACRO.fullmatch(statement)
            if not created:
                self.connection.execute(statement)
            elif created["private"]:
                self._create_view(f"stored.{created['name']}", created["body"])
            else:
                name, body = created["name"], created["body"]
                if marked := _COLUMNS.search(body):
                    body = body.replace(marked[0], self._columns(name, re.findall(r"\w+", marked[1])))
                self._create_public(name, body, created["argument"])

    def _sliced(self, body: str) -> str:
        if "$in_slice" not in body:
            return body
        count = slice_count(self._store.manifest, thread_count(self.connection))
        slices = (body.replace("$in_slice", f"_setting % {count} = {number}") for number in range(count))
        return " UNION ALL ".join(f"({each})" for each in slices)

    def _create_view(self, name: str, body: str) -> None:
        """A view is bound only when a query reads it. Binding all would take longer than most queries."""
        self.connection.execute(f"CREATE OR REPLACE VIEW {name} WITH (DEFER_BINDING) AS {body}")

    def _columns(self, view: str, own: Sequence[str]) -> str:
        names = [column.name for column in self.parameters]
        self._names_by_view[view] = dict(zip(names, free_names(names, [*self._fixed, *own]), strict=True))
        return ", ".join([self._setting_columns(view), *map(identifier, own)])

    def _setting_columns(self, view: str) -> str:
        parameters = [
            # One that no sweep has is always NULL, and so need not be carried through the joins.
            f"{column.alias if column.parameters else column.expression} "
            f"AS {identifier(self.name_in(view, column.name))}"
            for column in self.parameters
        ]
        return ", ".join([*self._fixed, *parameters])

    def _create_public(self, name: str, body: str, argument: str | None = None) -> None:
        """Makes a view, or with an argument a table macro.

        The rows of a harmed sweep raise its error, unless the query's conditions on `sweep` rule them out.
        """
        if not argument:
            self._bodies[folded(name)] = body
        body = self._sliced(body)
        if "$grid" in body:
            body = self._derived.add(name, Derived(body, self._setting_columns(name), argument))
        name = identifier(name)

        def create(query: str) -> None:
            if argument:
                self.connection.execute(f"CREATE OR REPLACE MACRO {name}({argument}) AS TABLE {query}")
            else:
                self._create_view(name, query)

        create(body)
        if self._harmed:
            columns = self.connection.sql(f"FROM {name}('')" if argument else f"FROM {name}").columns
            raising = [_raising(sweep, error, columns) for sweep, error in self._harmed.items()]
            create(f"{' UNION ALL '.join(raising)} UNION ALL ({body})")

    def _create_own_tables(self) -> set[str]:
        """Returns the columns that the files of settings have."""
        data = pa.schema({name: COLUMN_TYPES[kind] for name, kind in self._standing.data_columns.items()})
        present: set[str] = set()
        for name, schema in (SHARED_TABLES | SWEEP_TABLES).items():
            if name == "fit_settings":
                schema = pa.unify_schemas([schema, data])
            # Asking whether files differ in their columns costs a look into each.
            may_differ = name != "measurements"
            columns = self._create_scan(f"stored.{name}", schema, list(self._store.manifest.files(name)), may_differ)
            if name in ("settings", "fit_settings"):
                present.update(map(folded, columns))
        return present

    def _create_scan(self, view: str, schema: pa.Schema, stored: list[StoredFile], may_differ: bool) -> list[str]:
        """Makes a view of the files that has every column of the schema. Returns the files' own columns."""
        if not stored:
            self._create_view(view, f"SELECT {', '.join(map(null_column, schema))} LIMIT 0")
            return []
        paths = ", ".join(literal(_without_globs(str(self._store.folder.path / file.name))) for file in stored)
        options = f"hive_partitioning = false, union_by_name = {may_differ}"
        if "trial" in schema.names and "_fit_setting" not in schema.names:
            options += f", explicit_cardinality = {ASSUMED_ROWS}"
        scan = f"read_parquet([{paths}], {options})"
        present = self.connection.sql(f"FROM {scan}").columns if may_differ else schema.names
        absent = [null_column(field) for field in schema if field.name not in present]
        rows = f"SELECT {', '.join(['*', *absent])} FROM {scan}"
        if "_item_set" in schema.names:
            rows = f"SELECT * REPLACE (coalesce(_item_set, 0) AS _item_set) FROM ({rows})"
        self._create_view(view, rows)
        return present

    def _create_fit_views(self) -> None:
        manifest = self._store.manifest
        in_use = [key for sweep in manifest.sweeps.values() for key in sweep.fit_tables]
        by_name: dict[str, dict[str, FitTable]] = defaultdict(dict)
        for table in [*self._standing.fit_tables, *(FitTable(*manifest.fit_tables[key]) for key in in_use)]:
            by_name[table.name][table.id] = table
        scripted = {name for script in self._standing.scripts for name in re.findall(r"CREATE VIEW (\w+) AS", script)}
        for view, versions in zip(free_names(by_name, [*OWN_VIEWS, *scripted]), by_name.values(), strict=True):
            for key, table in versions.items():
                self._create_scan(f"stored.{identifier(key)}", table.schema, list(manifest.files(key)), False)
            fit_view = FitView(view, list(versions.values()), [*self._fixed, *SAMPLE_COLUMNS])
            self._create_view(f"fits.{identifier(view)}", fit_view.stored_rows)
            columns = self._columns(view, [*SAMPLE_COLUMNS, *fit_view.shown])
            self._create_public(view, fit_view.query(columns))


def slice_count(manifest: Manifest, threads: int) -> int:
    """DuckDB shares out the rows that it reads, and not the far more that a large grid of weights makes of them."""
    settings, measurements = (
        sum(file.size for file in manifest.files(table)) for table in ("settings", "measurements")
    )
    return min(SLICES_PER_THREAD * threads, MAX_SLICES) if settings > 4 * measurements else 1


def _raising(sweep: str, error: str, columns: Iterable[str]) -> str:
    """Every value raises too, since a condition on a NULL would drop the row unseen."""
    raised = f"error({literal(error)})"
    values = [f"{literal(sweep) if name == 'sweep' else raised} AS {identifier(name)}" for name in columns]
    return f"SELECT {', '.join(values)} WHERE {raised}"


def _without_globs(path: str) -> str:
    return re.sub(r"[*?\[]", r"[\g<0>]", path)


def _create_sweep_tables(connection: duckdb.DuckDBPyConnection, manifest: Manifest) -> None:
    texts = ["name", "talkers", "hash", "description", "citation", "licence"]
    columns = {
        "sweep": "VARCHAR",
        "spec": "VARCHAR",
        "corpora": [
            dict.fromkeys(texts, "VARCHAR")
            | {"synthetic": "BOOLEAN", "notes": "VARCHAR[]", "inputs": "MAP(VARCHAR, VARCHAR)"}
        ],
        "learner_files": "MAP(VARCHAR, VARCHAR)",
        "versions": "MAP(VARCHAR, VARCHAR)",
        "started": "TIMESTAMP_S",
        "finished": "TIMESTAMP_S",
    }
    rows = [
        {
            "sweep": name,
            "spec": json.dumps(sweep.spec, ensure_ascii=False),
            "corpora": sweep.corpora,
            "learner_files": sweep.learner_files,
            "versions": sweep.versions,
            "started": _timestamp(sweep.started),
            "finished": sweep.finished and _timestamp(sweep.finished),
        }
        for name, sweep in manifest.sweeps.items()
    ]
    parsed = f"SELECT unnest(from_json(?, {literal(json.dumps([columns]))})) AS sweep"
    connection.execute(f"CREATE TABLE sweeps AS SELECT unnest(sweep) FROM ({parsed})", [json.dumps(rows)])
    sets = [
        {"sweep": name, "_item_set": number}
        for name, sweep in manifest.sweeps.items()
        for number in sorted({corpus.get("item_set", 0) for corpus in sweep.corpora})
    ]
    parsed = """SELECT unnest(from_json(?, '[{"sweep": "VARCHAR", "_item_set": "BIGINT"}]'), recursive := true)"""
    connection.execute(f"CREATE TABLE stored.item_sets AS {parsed}", [json.dumps(sets)])


def _timestamp(unix_time: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(unix_time))
