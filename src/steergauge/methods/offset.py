"""Ablations that keep the offset and learn no basis."""

from steergauge.geometry import Isotropic, Points
from steergauge.methods.context import FitContext


def isotropic(context: FitContext) -> Isotropic:
    """The concept's mean, with noise in every direction."""
    return Isotropic(context.activations.mean())


def offset_only(context: FitContext) -> Points:
    """The concept's mean and nothing else, so that any diversity comes from sampling tokens."""
    return Points(context.activations.mean()[None])
