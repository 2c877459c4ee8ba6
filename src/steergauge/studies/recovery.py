"""Released names of the recovery study, which lives in `steergauge.recovery`."""

from steergauge.recovery.planning import plan
from steergauge.recovery.settings import Study
from steergauge.recovery.study import run

__all__ = ["Study", "plan", "run"]
