"""A few signals, weighted and summed, and cut into ratings. scripts/fit_judges.py fits the numbers."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from steergauge.store.keys import KEYED_IF_SET


@dataclass(frozen=True)
class Scale:
    weights: tuple[tuple[str, float], ...]
    """By signal. A higher sum is better."""
    cuts: tuple[float, ...]
    """The sums from which each rating above 0 is given."""
    floors: tuple[tuple[str, float], ...] = ()
    """Signals that give 0 when they are under these, whatever the others say."""
    probe: tuple[float, ...] = field(default=(), metadata=KEYED_IF_SET)
    """Weights on the signal `vector`, which is the sentence encoder's."""

    @classmethod
    def shipped(cls, name: str) -> "Scale":
        fitted = coefficients()[name]
        weights, floors = (tuple(fitted[part].items()) for part in ("weights", "floors"))
        return cls(weights, tuple(fitted["cuts"]), floors, tuple(map(float, fitted.get("probe", "").split())))

    def score(self, signals: Mapping[str, Any]) -> float:
        probed = float(np.dot(self.probe, signals["vector"])) if self.probe else 0.0
        return probed + sum(weight * signals[name] for name, weight in self.weights)

    def rating(self, signals: Mapping[str, Any]) -> int:
        if any(signals[name] < floor for name, floor in self.floors):
            return 0
        return sum(bool(self.score(signals) >= cut) for cut in self.cuts)


@cache
def coefficients() -> dict[str, Any]:
    return json.loads(files(__package__).joinpath("coefficients.json").read_bytes())
