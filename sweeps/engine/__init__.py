"""Computes what a store lacks, and writes it."""
