"""The recovery study's tables and page, built from a run folder alone."""

from steergauge.report.recovery.page import build

__all__ = ["build"]
