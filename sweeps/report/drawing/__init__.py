"""From a chart and its rows to a finished figure, at any size and under any labels."""
