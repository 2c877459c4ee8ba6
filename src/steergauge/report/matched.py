"""Released names of the matched study's page, which lives in `steergauge.matched.page`."""

from steergauge.matched.page.compose import compose
from steergauge.store.folder import RunFolder

__all__ = ["build", "compose"]


def build(folder: RunFolder) -> str:
    """Rewrite summary.csv, the other tables and report.html. Returns the headline, for the terminal."""
    (report := compose(folder)).write(folder.path)
    return str(report)
