"""Commands that read a store."""

import signal
import sys
from collections.abc import Iterator
from enum import StrEnum
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from learners.errors import InputError
from sweeps import DEFAULT_STORE
from sweeps.cli.options import Name, Store
from sweeps.wording import plural

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

app = typer.Typer()
MAX_TABLE_ROWS = 10_000


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


@app.command()
def sql(
    query: Annotated[str, Argument(help="One SELECT over the views.")],
    store: Store = DEFAULT_STORE,
    style: Annotated[Format | None, Option("--format", case_sensitive=False, help="Default: table.")] = None,
    output: Annotated[Path | None, Option(help="Save as .csv, .json, .parquet or .xlsx.")] = None,
) -> None:
    """Query the results. Read-only, and safe while a sweep runs."""
    import duckdb

    from storage.paths import user_path
    from sweeps.results import Results

    results = Results(store, sealed=True)
    if output:
        output = user_path(output)
        results.store.check_outside(output)
        if style and output.suffix.lower() != f".{style}":
            raise InputError(f"The name {output} decides the format, and it is not {style}. Leave out --format.")
    watch = results.snapshot().views.watch
    watch.stop_signals.add(signal.SIGTERM)
    try:
        deliver = partial(_deliver, results.sql(query), style, output)
        # Progress would get among rows that go to a terminal or a pager. There, it shows only while none come.
        guarded_count = watch.run(deliver) if output or _is_going_to_a_file() else deliver()
    except (BrokenPipeError, InputError):
        raise
    except (duckdb.Error, OSError) as error:  # Arrow reports an error met half way as an OSError
        cause = str(error).partition("\n\nLINE")[0].strip()
        raise InputError(f"{cause}\nGive one SELECT. `sweeps sql 'SHOW TABLES'` lists the views.") from error
    if guarded_count:
        print(
            f"Guarded {plural(guarded_count, 'cell')} with an apostrophe, since a spreadsheet could run the text. "
            "Save as .xlsx, .json or .parquet to keep it as it is.",
            file=sys.stderr,
        )


def _is_going_to_a_file() -> bool:
    return not sys.stdout.isatty() and sys.stdout.seekable()


def _deliver(relation: "DuckDBPyRelation", style: Format | None, output: Path | None) -> int:
    """Returns the number of guarded cells."""
    from storage import export

    if output:
        return export.save(relation, output)
    if style == Format.csv:
        return export.write_csv(export.batches_of(relation), sys.stdout)
    if style == Format.json:
        export.write_json(export.batches_of(relation), sys.stdout)
    else:
        batches = export.batches_of(relation, batch_rows=MAX_TABLE_ROWS + 1)
        _print_first_rows(batches.schema.names, export.rows_of(batches))
    return 0


def _print_first_rows(names: list[str], rows: Iterator[tuple[Any, ...]]) -> None:
    from sweeps.cli.printing.tables import print_table

    first_rows = list(islice(rows, MAX_TABLE_ROWS + 1))
    print_table(names, first_rows[:MAX_TABLE_ROWS])
    if len(first_rows) > MAX_TABLE_ROWS:
        print(f"These are the first {MAX_TABLE_ROWS:,} rows. For all, use --format csv.", file=sys.stderr)


@app.command()
def order(name: Name = None, store: Store = DEFAULT_STORE) -> None:
    """Show onsets and orders."""
    from sweeps.cli.printing.summary import print_result
    from sweeps.results import Results

    print_result(Results(store).snapshot().sweep(name))


@app.command()
def parse(
    words: Annotated[list[str], Argument(help="Words in the corpus's phones.")],
    store: Store = DEFAULT_STORE,
    sweep: Annotated[str | None, Option(help="May be left out when the store holds one.")] = None,
    setting: Annotated[str | None, Option(help="A setting's id. Default: the reference settings.")] = None,
) -> None:
    """Show the probability of each parse of a word, as learnt from the largest samples."""
    from sweeps.cli.printing.summary import print_parses
    from sweeps.results import Results

    print_parses(Results(store), sweep, words, setting)
