"""Released names of the matched study, which lives in `steergauge.matched`."""

from steergauge.matched.planning import plan
from steergauge.matched.settings import Study
from steergauge.matched.study import run

__all__ = ["Study", "plan", "run"]
