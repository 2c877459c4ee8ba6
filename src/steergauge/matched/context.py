"""What one split gives a method to fit from. What needs an SAE is computed only when it is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from steergauge.engine.spec import ModelSpec
from steergauge.executors.runner import Runner
from steergauge.executors.unit import ResultT, Unit
from steergauge.matched.fitting import RankFeatures
from steergauge.matched.splits import Part, PromptSplit
from steergauge.pipeline.measure import Transcript
from steergauge.sae import SaeSpec


@dataclass(frozen=True, eq=False)
class SplitContext:
    model: ModelSpec
    runner: Runner
    split: PromptSplit
    texts: Sequence[Transcript]
    """The calibration prompts that show the behaviour, with their unsteered replies."""
    directions: np.ndarray
    """(layers, width): mean(shown) − mean(not shown)."""
    layer: int
    sae: SaeSpec
    ranked: int
    """How far down the SAE's features are ranked."""
    control_k: Sequence[int]

    @property
    def label(self) -> str:
        return f"Seed {self.split.seed}"

    @property
    def direction(self) -> np.ndarray:
        return self.directions[self.layer]

    @cached_property
    def ranking(self) -> pd.DataFrame:
        calibration, test = self.split.calibration, self.split.test
        held_out = Part(calibration.shown + test.shown, calibration.not_shown + test.not_shown)
        unit = RankFeatures(self.model, self.sae, self.direction, self.ranked, held_out)
        return self.run(f"ranking features at layer {self.layer}", unit)

    def top(self, k: int) -> np.ndarray:
        return self.ranking["feature"].to_numpy()[:k]

    def run(self, what: str, unit: Unit[ResultT]) -> ResultT:
        return self.runner.run(f"{self.label}: {what}", [unit])[0]
