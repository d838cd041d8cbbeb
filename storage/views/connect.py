"""The DuckDB views over one published state of a store."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from importlib.resources import files
from typing import NamedTuple

import duckdb
import pyarrow as pa

from storage.store.fits import FitTable
from storage.store.manifest import Manifest, Parameter, StoredFile
from storage.store.reader import Store
from storage.store.schemas import COLUMN_TYPES, SHARED_TABLES, SWEEP_TABLES
from storage.views.fit_tables import FitView
from storage.views.names import ID_COLUMNS, OWN_VIEWS, SAMPLE_COLUMNS, folded, free_names, identifier, literal
from storage.views.parameters import parameter_columns

# A view or table macro in no private schema.
_PUBLIC = re.compile(
    r".*?CREATE (?:OR REPLACE )?(?:VIEW|MACRO) (?P<name>\w+)(?:\((?P<argument>\w+)\) AS TABLE| AS)\s(?P<body>.*)",
    re.DOTALL,
)
_COLUMNS = re.compile(r"\$columns\(([^)]*)\)")


class Standing(NamedTuple):
    """What the views have even if no sweep does."""

    data_columns: Mapping[str, str]  # with their kinds
    option_columns: Sequence[str]  # those of them that tell variants of one corpus apart
    parameters: Sequence[Parameter]
    fit_tables: Sequence[FitTable]
    scripts: Sequence[str]  # of the built-in learners, run last


class Views:
    def __init__(self, store: Store, standing: Standing, harmed: Mapping[str, str], spill_folder: str) -> None:
        """`store` lists no damaged file. `harmed` has the error for each sweep that cannot be shown without one."""
        self._store, self._standing, self._harmed = store, standing, harmed
        self._names_by_view: dict[str, dict[str, str]] = {}
        self.connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "temp_directory": spill_folder,
                "python_enable_replacements": False,
            }
        )
        self.connection.execute("SET enable_progress_bar = false; CREATE SCHEMA stored; CREATE SCHEMA fits")
        self.create_table("sweeps", _sweeps_table(store.manifest, standing.option_columns))

        self._fixed = [*ID_COLUMNS, *standing.data_columns]
        present = self._create_own_tables()
        stored = [each for sweep in store.manifest.sweeps.values() for each in sweep.parameters]
        self.parameters = parameter_columns(
            [each for each in stored if folded(each.stored_as) in present], standing.parameters, self._fixed
        )
        self.run(files(__package__).joinpath("views.sql").read_text(encoding="utf-8"))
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

    def create_table(self, name: str, table: pa.Table) -> None:
        self.connection.register("incoming", table)
        self.connection.execute(f"CREATE TABLE {name} AS FROM incoming")
        self.connection.unregister("incoming")

    def run(self, script: str) -> None:
        """Runs SQL with these placeholders:

        $columns(a, b)  the setting columns under their public names, and then the view's own columns a and b
        $setting        the setting columns under their private names, for inner queries
        $data           the setting columns that come from [data]
        $parameters     the stored parameters, under their private names
        """
        aliases = [column.alias for column in self.parameters]
        placeholders = {
            "$setting": ", ".join([*self._fixed, *aliases]),
            "$data": ", ".join(name for name in self._standing.data_columns if name != "learner"),
            "$parameters": ", ".join(f"{column.expression} AS {column.alias}" for column in self.parameters),
        }
        for statement in script.split(";\n"):
            for placeholder, text in placeholders.items():
                statement = statement.replace(placeholder, text)
            public = _PUBLIC.fullmatch(statement)
            if not public:
                self.connection.execute(statement)
                continue
            name, body = public["name"], public["body"]
            if marked := _COLUMNS.search(body):
                body = body.replace(marked[0], self._columns(name, re.findall(r"\w+", marked[1])))
            self._create_public(name, body, public["argument"])

    def _columns(self, view: str, own: Sequence[str]) -> str:
        names = free_names([column.name for column in self.parameters], [*self._fixed, *own])
        renamed = list(zip(self.parameters, names, strict=True))
        self._names_by_view[view] = {column.name: name for column, name in renamed}
        parameters = [f"{column.alias} AS {identifier(name)}" for column, name in renamed]
        return ", ".join([*self._fixed, *parameters, *map(identifier, own)])

    def _create_public(self, name: str, body: str, argument: str | None = None) -> None:
        """Makes a view, or with an argument a table macro.

        The rows of a harmed sweep raise its error, unless the query's conditions on `sweep` rule them out.
        """
        name = identifier(name)
        kind = f"MACRO {name}({argument}) AS TABLE" if argument else f"VIEW {name} AS"
        self.connection.execute(f"CREATE OR REPLACE {kind} {body}")
        if self._harmed:
            columns = self.connection.sql(f"FROM {name}('')" if argument else f"FROM {name}").columns
            raising = [_raising(sweep, error, columns) for sweep, error in self._harmed.items()]
            self.connection.execute(f"CREATE OR REPLACE {kind} {' UNION ALL '.join(raising)} UNION ALL ({body})")

    def _create_own_tables(self) -> set[str]:
        """Returns the columns that the files of settings have."""
        data = pa.schema({name: COLUMN_TYPES[kind] for name, kind in self._standing.data_columns.items()})
        present: set[str] = set()
        for name, schema in (SHARED_TABLES | SWEEP_TABLES).items():
            if name == "fit_settings":
                schema = pa.unify_schemas([schema, data])
            # Only these tables' files can differ in their columns, and asking costs a look into each.
            may_differ = name in ("outcomes", "settings", "fit_settings")
            columns = self._create_scan(f"stored.{name}", schema, list(self._store.manifest.files(name)), may_differ)
            if name in ("settings", "fit_settings"):
                present.update(map(folded, columns))
        return present

    def _create_scan(self, view: str, schema: pa.Schema, stored: list[StoredFile], may_differ: bool) -> list[str]:
        """Makes a view of the files that has every column of the schema. Returns the files' own columns."""
        if not stored:
            self.create_table(view, schema.empty_table())
            return []
        paths = ", ".join(literal(_without_globs(str(self._store.folder.path / file.name))) for file in stored)
        scan = f"read_parquet([{paths}], hive_partitioning = false, union_by_name = {may_differ})"
        present = self.connection.sql(f"FROM {scan}").columns if may_differ else schema.names
        blank = self.connection.from_arrow(schema.empty_table())
        absent = [
            f", NULL::{kind} AS {identifier(column)}"
            for column, kind in zip(blank.columns, blank.types, strict=True)
            if column not in present
        ]
        self.connection.execute(f"CREATE VIEW {view} AS SELECT *{''.join(absent)} FROM {scan}")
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
            self.connection.execute(f"CREATE VIEW fits.{identifier(view)} AS {fit_view.stored_rows}")
            columns = self._columns(view, [*SAMPLE_COLUMNS, *fit_view.shown])
            self._create_public(view, fit_view.query(columns))


def _raising(sweep: str, error: str, columns: Iterable[str]) -> str:
    """Every value raises too, since a condition on a NULL would drop the row unseen."""
    raised = f"error({literal(error)})"
    values = [f"{literal(sweep) if name == 'sweep' else raised} AS {identifier(name)}" for name in columns]
    return f"SELECT {', '.join(values)} WHERE {raised}"


def _without_globs(path: str) -> str:
    return re.sub(r"[*?\[]", r"[\g<0>]", path)


def _sweeps_table(manifest: Manifest, option_columns: Sequence[str]) -> pa.Table:
    texts = ["name", *option_columns, "hash", "description", "citation", "licence"]
    corpus = pa.struct(dict.fromkeys(texts, pa.string()) | {"synthetic": pa.bool_(), "notes": pa.list_(pa.string())})
    schema = {
        "sweep": pa.string(),
        "spec": pa.string(),
        "corpora": pa.list_(corpus),
        "learner_files": pa.map_(pa.string(), pa.string()),
        "versions": pa.map_(pa.string(), pa.string()),
        "started": pa.timestamp("s"),
        "finished": pa.timestamp("s"),
    }
    rows = [
        {
            "sweep": name,
            "spec": json.dumps(sweep.spec, ensure_ascii=False),
            "corpora": sweep.corpora,
            "learner_files": sweep.learner_files,
            "versions": sweep.versions,
            "started": datetime.fromtimestamp(sweep.started, UTC),
            "finished": sweep.finished and datetime.fromtimestamp(sweep.finished, UTC),
        }
        for name, sweep in manifest.sweeps.items()
    ]
    return pa.Table.from_pylist(rows, pa.schema(schema))
