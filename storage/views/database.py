"""A private DuckDB, which spills to disk what does not fit under its cap."""

import os
import re

import duckdb
import pyarrow as pa

from learners.errors import InputError
from storage.views.names import identifier

MEMORY_VARIABLE = "SWEEPS_QUERY_MEMORY"
DEFAULT_MEMORY = "1.5GB"
BYTES_PER_THREAD = 125_000_000  # DuckDB's advice. With less, it fails where it could have spilt
_BYTES = {"mb": 10**6, "gb": 10**9, "tb": 10**12}
_SQL_TYPES = {
    pa.bool_(): "BOOLEAN",
    pa.int16(): "SMALLINT",
    pa.int64(): "BIGINT",
    pa.uint64(): "UBIGINT",
    pa.float64(): "DOUBLE",
    pa.string(): "VARCHAR",
}


def memory_cap() -> int:
    """In bytes."""
    text = os.environ.get(MEMORY_VARIABLE) or DEFAULT_MEMORY
    size = re.fullmatch(r"\s*(\d{1,7}(?:\.\d+)?)\s*([mgt])b?\s*", text.lower())
    cap = int(float(size[1]) * _BYTES[f"{size[2]}b"]) if size else 0
    if cap < 50 * _BYTES["mb"]:
        raise InputError(f'{MEMORY_VARIABLE} is "{text}". Give a size of at least 50MB, such as 500MB or 8GB.')
    return cap


def open_database(spill_folder: str, cap: int) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": spill_folder,
            "python_enable_replacements": False,
            "memory_limit": f"{cap}B",
        }
    )
    connection.execute(
        f"SET threads = {max(1, min(thread_count(connection), cap // BYTES_PER_THREAD))};"
        # With it, DuckDB reorders joins across subqueries, and pairs all settings with all trials in memory.
        "SET disabled_optimizers = 'projection_pullup';"
        "SET parquet_metadata_cache = true;"
        # It measures progress, but would print it among the results.
        "SET enable_progress_bar = true; SET enable_progress_bar_print = false"
    )
    return connection


def thread_count(connection: duckdb.DuckDBPyConnection) -> int:
    return connection.execute("SELECT current_setting('threads')").fetchall()[0][0]


def sql_type(kind: pa.DataType) -> str:
    """Asking DuckDB would take an Arrow table, and making one imports pandas."""
    return f"{sql_type(kind.value_type)}[]" if pa.types.is_list(kind) else _SQL_TYPES[kind]


def null_column(field: pa.Field) -> str:
    return f"NULL::{sql_type(field.type)} AS {identifier(field.name)}"
