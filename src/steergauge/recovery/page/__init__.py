"""The recovery study's tables and page, built from a run folder alone."""
