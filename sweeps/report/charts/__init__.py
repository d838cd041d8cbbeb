"""The figures of the report, by topic."""
