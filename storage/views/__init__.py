"""DuckDB over a store."""
