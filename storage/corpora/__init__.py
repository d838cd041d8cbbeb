"""A corpus and its samples."""
