"""The [data] tables of a spec: which corpora, how they are heard, and how they are sampled."""
