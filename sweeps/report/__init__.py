"""The report: figures, each drawn from the rows of one query, on one page."""
