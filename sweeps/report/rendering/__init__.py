"""Turns finished figures into files, without the work that matplotlib repeats for each figure and format."""
