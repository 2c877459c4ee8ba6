"""Ways to recover a concept's geometry from activations."""

from steergauge.methods.context import Activations, FitContext, NotApplicable
from steergauge.methods.method import Method
from steergauge.methods.mixture_spec import MixtureSettings, MixtureSpec
from steergauge.methods.own import vector_method
from steergauge.methods.registry import METHODS, get_method

__all__ = [
    "METHODS",
    "Activations",
    "FitContext",
    "Method",
    "MixtureSettings",
    "MixtureSpec",
    "NotApplicable",
    "get_method",
    "vector_method",
]
