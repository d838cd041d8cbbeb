"""Makes the units and blocks that are sent to workers, as they are needed."""
