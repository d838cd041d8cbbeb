"""Rewrites a query so that its derived views are computed only for the settings that it can use."""
