"""Sparse autoencoders, through SAELens: loading, training, health, and edits to their features."""

from steergauge.sae.autoencoder import Sae, rank_by_cosine
from steergauge.sae.edit import ScaleFeatures
from steergauge.sae.health import Health
from steergauge.sae.settings import SaeSettings, TrainSettings
from steergauge.sae.spec import SaeSpec

__all__ = ["Health", "Sae", "SaeSettings", "SaeSpec", "ScaleFeatures", "TrainSettings", "rank_by_cosine"]
