"""The recovery study's tables and page, built from a run folder alone."""

from steergauge.report.recovery.page import build, compose

__all__ = ["build", "compose"]
