"""The user's own SQL. The browser cancels a query by giving up its request."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

import duckdb
from flask import Blueprint, Response, render_template, request, send_file

from learners.errors import InputError
from storage import export
from storage.views.names import identifier
from sweeps.explorer.addresses import with_console, with_state
from sweeps.explorer.state import State
from sweeps.robustness.views import RobustnessViews

MAX_ROWS = 1_000
MAX_CELLS = 30_000
MAX_CELL_CHARACTERS = 500
FORMATS = [suffix.removeprefix(".") for suffix in export.SUFFIXES]
page = Blueprint("console", __name__)


@page.get("/sql")
def show() -> str:
    return with_state(_page)


def _page(state: State) -> str:
    views = state.remembered("views", partial(_views, state))
    example = state.snapshot.sweep(state.sound_names[0]).query("*", "reference_settings") if state.sound_names else ""
    return render_template("console.html", views=views, query=request.args.get("q"), example=example, formats=FORMATS)


def _views(state: State) -> dict[str, dict[str, str]]:
    """The type of each column of each view. The setting columns are spelt out only once."""
    connection, views = state.snapshot.connection, {}
    for (name,) in connection.sql("SHOW TABLES").fetchall():
        relation = connection.sql(f"FROM {identifier(name)}")
        views[name] = dict(zip(relation.columns, map(str, relation.types), strict=True))
    shared = views.pop("settings")
    unused = {column.name for column in state.snapshot.views.parameters if not column.parameters}
    for name, columns in views.items():
        if shared.keys() - unused <= columns.keys():
            views[name] = {"": ""} | {column: kind for column, kind in columns.items() if column not in shared}
    return {"settings": dict(sorted(shared.items(), key=lambda column: column[0] in unused))} | views


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (duckdb.Error, OSError) as error:  # Arrow reports an error met half way as an OSError
        raise InputError(str(error).partition("\n\nLINE")[0].strip()) from error


@page.get("/sql/rows")
def rows() -> str:
    return with_console(_first_rows)


def _first_rows(views: RobustnessViews) -> str:
    started = time.monotonic()
    with _explaining():
        relation = views.sql(request.args.get("q", ""))
        most = min(MAX_ROWS, 1 + MAX_CELLS // len(relation.columns))
        with export.batches_of(relation, batch_rows=most + 1) as batches:
            found = list(islice(export.rows_of(batches), most + 1))
    return render_template(
        "rows.html",
        names=relation.columns,
        rows=found[:most],
        has_more=len(found) > most,
        seconds=time.monotonic() - started,
        longest=MAX_CELL_CHARACTERS,
    )


@page.get(f"/sql/rows.<any({', '.join(FORMATS)}):kind>")
def file(kind: str) -> Response:
    """The file is written whole first, so that a query that fails half way gives no file that looks complete."""
    with ExitStack() as resources:
        path = Path(resources.enter_context(tempfile.TemporaryDirectory(prefix="sweeps-")), f"rows.{kind}")
        guarded_count = with_console(partial(_save, path))
        response = send_file(path, as_attachment=True, conditional=False)
        response.direct_passthrough = False  # or else it would not be told when it closes
        response.headers["X-Guarded-Cells"] = str(guarded_count)
        response.call_on_close(resources.pop_all().close)
    return response


def _save(path: Path, views: RobustnessViews) -> int:
    with _explaining():
        return export.save(views.sql(request.args.get("q", "")), path)
