"""Stored examples become scores, matched comparisons and intervals."""
