"""A user's own code: running it apart from everything else, and knowing what it has read."""
