"""The DuckDB views over one published state of a store."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from importlib.resources import files
from string import Template

import duckdb
import pyarrow as pa

from storage.store.fits import FitTable
from storage.store.manifest import Manifest, StoredFile
from storage.store.reader import Store
from storage.store.schemas import COLUMN_TYPES, SHARED_TABLES, SWEEP_TABLES

LEARNER_SCRIPTS = ("affixes.sql",)
_SWEEPS = pa.schema(
    {
        "sweep": pa.string(),
        "spec": pa.string(),
        "corpora": pa.list_(
            pa.struct(
                dict.fromkeys(["name", "talkers", "hash", "description", "citation", "licence"], pa.string())
                | {"synthetic": pa.bool_(), "notes": pa.list_(pa.string())}
            )
        ),
        "learner_files": pa.map_(pa.string(), pa.string()),
        "versions": pa.map_(pa.string(), pa.string()),
        "started": pa.timestamp("s"),
        "finished": pa.timestamp("s"),
    }
)


def connect(
    store: Store, columns: Mapping[str, str], fit_tables: Iterable[FitTable], spill_folder: str, sealed: bool
) -> duckdb.DuckDBPyConnection:
    """The given setting columns and tables exist even if no sweep has them.

    A sealed connection can reach no file but the store's own.
    """
    store.make_queryable()
    manifest = store.manifest
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": spill_folder,
            "python_enable_replacements": False,
        }
    )
    connection.execute("SET enable_progress_bar = false; CREATE SCHEMA stored")
    columns = dict(columns)
    for sweep in manifest.sweeps.values():
        columns |= sweep.columns
    create_table(connection, "sweeps", _sweeps_table(manifest))

    # A weight's column is in the settings, and any other in the fit settings.
    weights = {name for name, kind in columns.items() if kind == "weight"}
    extras = {
        "settings": dict.fromkeys(weights, pa.float64()),
        "fit_settings": {name: COLUMN_TYPES[kind] for name, kind in columns.items() if name not in weights},
    }
    for name, schema in (SHARED_TABLES | SWEEP_TABLES).items():
        complete = pa.unify_schemas([schema, pa.schema(extras.get(name, {}))])
        _create_stored(connection, store, name, complete, list(manifest.files(name)))

    setting = ", ".join(map(identifier, ["sweep", "setting", "point", *columns]))
    connection.execute(_script("views.sql").substitute(setting=setting))
    by_name: dict[str, dict[str, FitTable]] = defaultdict(dict)
    for table in [*fit_tables, *(FitTable(*stored) for stored in manifest.fit_tables.values())]:
        by_name[table.name][table.id] = table
    for name, versions in by_name.items():
        schema = pa.unify_schemas([table.schema for table in versions.values()], promote_options="permissive")
        _create_stored(connection, store, name, schema, [file for id_ in versions for file in manifest.files(id_)])
        kinds = {column: kind for table in versions.values() for column, kind in table.columns.items()}
        shown = ", ".join(_shown(column, kind) for column, kind in kinds.items())
        connection.execute(
            _script("fit_table.sql").substitute(
                view=identifier(name), name=literal(name), setting=setting, columns=shown
            )
        )
    for script in LEARNER_SCRIPTS:
        connection.execute(_script(script).substitute(setting=setting))

    if sealed:
        paths = [str(store.folder.path / file.name) for file in manifest.files()]
        connection.execute("SET allowed_paths = ?", [paths + [_without_globs(path) for path in paths]])
        connection.execute("SET enable_external_access = false; SET lock_configuration = true")
    return connection


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _script(name: str) -> Template:
    return Template(files(__package__).joinpath(name).read_text(encoding="utf-8"))


def create_table(connection: duckdb.DuckDBPyConnection, name: str, table: pa.Table) -> None:
    connection.register("incoming", table)
    connection.execute(f"CREATE TABLE {name} AS FROM incoming")
    connection.unregister("incoming")


def _create_stored(
    connection: duckdb.DuckDBPyConnection,
    store: Store,
    name: str,
    schema: pa.Schema,
    stored: list[StoredFile],
) -> None:
    """A view of the files with every column of the schema, whether or not they have it."""
    view = f"stored.{identifier(name)}"
    if not stored:
        create_table(connection, view, schema.empty_table())
        return
    paths = ", ".join(literal(_without_globs(str(store.folder.path / file.name))) for file in stored)
    scan = f"read_parquet([{paths}], hive_partitioning = false, union_by_name = {name not in SHARED_TABLES})"
    present = connection.sql(f"FROM {scan}").columns
    blank = connection.from_arrow(schema.empty_table())
    absent = [
        f", NULL::{kind} AS {identifier(column)}"
        for column, kind in zip(blank.columns, blank.types, strict=True)
        if column not in present
    ]
    connection.execute(f"CREATE VIEW {view} AS SELECT *{''.join(absent)} FROM {scan}")


def _without_globs(path: str) -> str:
    return re.sub(r"[*?\[]", r"[\g<0>]", path)


def _shown(column: str, kind: str) -> str:
    """Phones show as running text, and again with their spaces, since joined IPA cannot be split."""
    stored, name = f"fit.{identifier(column)}", identifier(column)
    spaced = f"{stored} AS {identifier(column + '_phones')}"
    if kind == "phones":
        return f"replace({stored}, ' ', '') AS {name}, {spaced}"
    if kind == "list of phones":
        words = f"list_transform({stored}, lambda word: replace(word, ' ', ''))"
        return f"array_to_string({words}, ' ') AS {name}, {spaced}"
    return stored


def _sweeps_table(manifest: Manifest) -> pa.Table:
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
    return pa.Table.from_pylist(rows, _SWEEPS)
