"""Bytes: corpora in, Parquet out, and the DuckDB views over it."""
