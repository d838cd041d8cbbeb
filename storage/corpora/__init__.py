"""Corpora: the catalogue, readers and the embedded generator."""
