"""A recovery run's stored tables become scores, intervals and comparisons."""
