"""`sweeps serve`: a local web application over a store. Its whole state is in the address."""
