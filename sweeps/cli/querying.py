"""Commands that read a store."""

import sys
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from learners.errors import InputError
from sweeps import DEFAULT_STORE
from sweeps.cli.options import Name, Store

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
    style: Annotated[Format, Option("--format", case_sensitive=False)] = Format.table,
    output: Annotated[Path | None, Option(help="Save as .csv, .json, .parquet or .xlsx.")] = None,
) -> None:
    """Query the results. Read-only, and safe while a sweep runs."""
    import duckdb

    from storage import export
    from sweeps.cli.printing.tables import print_table
    from sweeps.results import Results

    results = Results(store, sealed=True)
    if output:
        results.store.check_outside(output)
    try:
        batches = results.sql(query).to_arrow_reader(65_536)
        if output:
            export.save(batches, output)
        elif style == Format.table:
            rows = list(islice(export.rows_of(batches), MAX_TABLE_ROWS + 1))
            print_table(batches.schema.names, rows[:MAX_TABLE_ROWS])
            if len(rows) > MAX_TABLE_ROWS:
                print(
                    f"These are the first {MAX_TABLE_ROWS:,} rows. For all, use --format csv.",
                    file=sys.stderr,
                )
        else:
            (export.write_csv if style == Format.csv else export.write_json)(batches, sys.stdout)
    except BrokenPipeError:
        raise
    except (duckdb.Error, OSError) as error:  # Arrow reports an error met half way as an OSError
        cause = str(error).partition("\n\nLINE")[0].strip()
        raise InputError(f"{cause}\nGive one SELECT. `sweeps sql 'SHOW TABLES'` lists the views.") from error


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
