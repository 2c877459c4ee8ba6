"""The matched study: does one edit beat another at the same perturbation, once broken text does not count?"""

from steergauge.studies.matched.planning import plan
from steergauge.studies.matched.settings import Study
from steergauge.studies.matched.study import run

__all__ = ["Study", "plan", "run"]
