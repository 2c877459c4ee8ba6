"""Stored results of a matched study, turned into rates, paired comparisons and verdicts."""
