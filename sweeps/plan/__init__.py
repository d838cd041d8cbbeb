"""The trials of a spec, those that a store lacks, and their cost. Nothing here writes."""
