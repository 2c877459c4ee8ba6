"""Which SAE to use, pinned down before its weights are loaded."""

import functools
from dataclasses import dataclass, field, replace
from typing import ClassVar

from steergauge.sae.autoencoder import Sae
from steergauge.sae.sources import Folder, Release
from steergauge.sae.training import Training


@dataclass(frozen=True)
class SaeSpec:
    """All that decides an SAE's features, and so its part in a stored result's key."""

    version: ClassVar[int] = 1

    source: Release | Folder | Training
    layer: int
    size: int
    """The number of features."""
    device: str
    revision: str | None = None
    """A hash of the weights, once `prepare` has made sure that they exist."""
    unavailable: str | None = field(default=None, compare=False)
    """Why the hub will not serve it now. A plan can still check and count the study."""

    @property
    def name(self) -> str:
        return str(self.source)

    def prepare(self) -> "SaeSpec":
        """Download or train the SAE where that is needed, and return the spec that units should hold.

        Training twice need not give the same features, so results are keyed by the weights themselves,
        and a worker is sent their folder.
        """
        source = self.source.cached() if isinstance(self.source, Training) else self.source
        return replace(self, source=source, revision=source.revision())

    @functools.lru_cache(maxsize=1)  # noqa: B019 - keeping the last SAE alive is the point
    def load(self) -> Sae:
        """This process's one loaded SAE."""
        lens = self.source.load().to(self.device)
        if isinstance(self.source, Release):
            return Sae(lens, self.layer, self.source.published_l0(), self.source.other_recipe(lens))
        return Sae(lens, self.layer)
