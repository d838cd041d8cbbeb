"""From curves to onsets, orderings and verdicts."""
