"""Ways to recover a concept's geometry from activations."""

from steergauge.methods.context import Activations, FitContext, NotApplicable
from steergauge.methods.method import Method
from steergauge.methods.registry import METHODS, get_method

__all__ = ["METHODS", "Activations", "FitContext", "Method", "NotApplicable", "get_method"]
