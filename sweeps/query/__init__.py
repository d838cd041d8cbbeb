"""One published state of a store, for queries."""
