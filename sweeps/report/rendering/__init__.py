"""Turns finished figures into files, without the work that `savefig` repeats for each figure and format."""
