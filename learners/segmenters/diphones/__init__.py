"""Segmenters that judge each pair of neighbouring units on its own."""
