"""A module for each page, with its routes and its figures."""
