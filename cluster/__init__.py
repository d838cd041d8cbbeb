"""Runs batches of opaque work on Ray."""
