"""The compiled moves of a chain, and the state that they change."""
