"""Every method of the protocol, as one split fits it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from steergauge.sae import SaeSpec
from steergauge.studies.matched.bench import Bench
from steergauge.studies.matched.directions import random_features
from steergauge.studies.matched.doses import Contrast, Flatten, Push, Scale, Steering
from steergauge.studies.matched.fitting import DrawAsActive, FitDirections, ProjectOnFeatures, RankFeatures
from steergauge.studies.matched.screening import Screening
from steergauge.studies.matched.splits import Part, Split

# Keeps each use of a split's seed apart from the split itself, and from the other uses.
_RANDOM_DIRECTION, _RANDOM_FEATURES = 1, 2


@dataclass(frozen=True, eq=False)
class Method:
    """A fitted edit, and what the table of conditions says about it."""

    name: str
    steering: Steering
    layer: int | None
    k: int | None = None
    coverage: float | None = None
    span_rank: int | None = None


class Methods:
    def __init__(self, bench: Bench, screening: Screening, split: Split) -> None:
        self.design, self.runner, self.screening, self.split = bench.design, bench.runner, screening, split
        self.layer = self.design.sae.layer
        self.label = f"Seed {split.seed}"
        (fitted,) = self.runner.run(
            f"{self.label}: directions", [FitDirections(self.design.model, split.fit)]
        )
        self.directions = fitted.values["directions"]
        self.direction = self.directions[self.layer]
        self.ranking = self._rank(self.design.sae, self.design.study.ranked)

    def adjustable(self, name: str, k: int | None) -> Method | None:
        """A removal that has a strength. None where it needs a `k`, and there is none."""
        if name == "dense-projected":
            return self._projected.get(k) if k else None
        return self._whatever_k[name]

    def same_layer(self, layer: int) -> Method:
        return Method("dense-same-layer", Push((layer,), -self.directions[layer]), layer)

    def added(self) -> Method:
        return Method("dense-add", Push((self.layer,), self.direction), self.layer)

    def flattened(self) -> Method:
        return Method("dense-ablate", Flatten(self.layer, self.direction), self.layer)

    def features(self, name: str, features: np.ndarray) -> Method:
        return Method(name, Scale(self.design.sae, features), self.layer, len(features))

    def top(self, k: int) -> np.ndarray:
        return self.ranking["feature"].to_numpy()[:k]

    def drawn(self, name: str, k: int) -> Method:
        """A random control, of features from outside the top k."""
        if name == "sae-random-active":
            return self.features(name, self._as_active[str(k)])
        rng = np.random.default_rng([self.split.seed, _RANDOM_FEATURES, k])
        return self.features(name, random_features(self.design.sae.size, self.top(k), rng))

    def scanned(self, sae: SaeSpec, k: int) -> Method:
        top = self.top(k) if sae == self.design.sae else self._rank(sae, k)["feature"].to_numpy()
        return Method("sae-ablate", Scale(sae, top), sae.layer, k)

    def _rank(self, sae: SaeSpec, count: int) -> pd.DataFrame:
        calibration, test = self.split.calibration, self.split.test
        held_out = Part(calibration.shown + test.shown, calibration.not_shown + test.not_shown)
        unit = RankFeatures(self.design.model, sae, self.directions[sae.layer], count, held_out)
        return self.runner.run(f"{self.label}: ranking features at layer {sae.layer}", [unit])[0]

    @cached_property
    def _whatever_k(self) -> dict[str, Method]:
        layers, width = self.directions.shape
        noise = np.random.default_rng([self.split.seed, _RANDOM_DIRECTION]).standard_normal((width,))
        contrast = Contrast(self.directions, self.layer, self.split.seed)
        methods = [
            Method("dense-all-layers", Push(tuple(range(layers)), -self.directions), None),
            self.same_layer(self.layer),
            Method("dense-random", Push((self.layer,), noise), self.layer),
        ]
        for name, given in self.design.edits.items():
            own = given.fitted(contrast)
            edited = own.edit(self.design.study.edits[name].start).layers
            methods.append(Method(name, own, edited[0] if len(edited) == 1 else None))
        return {method.name: method for method in methods}

    @cached_property
    def _projected(self) -> dict[int, Method]:
        ks = self.design.study.k
        units = [ProjectOnFeatures(self.design.sae, self.top(k), self.direction) for k in ks]
        methods = {}
        for k, found in zip(ks, self.runner.run(f"{self.label}: projecting", units), strict=True):
            push, facts = Push((self.layer,), -found.values["direction"]), found.meta
            methods[k] = Method("dense-projected", push, self.layer, k, facts["coverage"], facts["rank"])
        return methods

    @cached_property
    def _as_active(self) -> dict[str, np.ndarray]:
        design, texts = self.design, self.screening.transcripts(self.split.calibration.shown)
        tops = [self.top(k) for k in design.study.control_k]
        unit = DrawAsActive(design.model, design.sae, tops, texts, self.split.seed)
        return self.runner.run(f"{self.label}: drawing features by activity", [unit])[0].values
