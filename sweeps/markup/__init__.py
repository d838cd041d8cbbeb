"""HTML for the report and for a notebook: tables and paragraphs, in which users' text stays text."""
