"""Released names of the recovery study's page, which lives in `steergauge.recovery.page`."""

from steergauge.recovery.page.compose import compose
from steergauge.store.folder import RunFolder

__all__ = ["build", "compose"]


def build(folder: RunFolder) -> str:
    """Rewrite summary.csv, the other tables and report.html. Returns the headline, for the terminal."""
    (report := compose(folder)).write(folder.path)
    return str(report)
