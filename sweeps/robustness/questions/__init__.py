"""A module for each question about robustness."""
