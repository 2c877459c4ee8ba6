"""Measure whether a steering method works."""
