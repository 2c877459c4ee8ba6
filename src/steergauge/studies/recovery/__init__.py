"""The recovery study (MAxBench): does a recovered geometry hold the whole concept, and only it?"""

from steergauge.studies.recovery.planning import plan
from steergauge.studies.recovery.settings import Study
from steergauge.studies.recovery.study import run

__all__ = ["Study", "plan", "run"]
