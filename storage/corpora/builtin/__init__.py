"""The corpora that have a name in the catalogue."""
