"""Looking after a store: damage, repair, deletion and earlier sweeps."""
