"""Shapes in activation space that can be sampled, saved and loaded."""

from steergauge.geometry.calibrate import calibrate_sigma
from steergauge.geometry.files import from_arrays, load_geometry, save_geometry, to_arrays
from steergauge.geometry.gaussians import Gaussians
from steergauge.geometry.shapes import (
    AffineSubspace,
    Direction,
    Features,
    Geometry,
    Isotropic,
    Points,
    Spline,
)

__all__ = [
    "AffineSubspace",
    "Direction",
    "Features",
    "Gaussians",
    "Geometry",
    "Isotropic",
    "Points",
    "Spline",
    "calibrate_sigma",
    "from_arrays",
    "load_geometry",
    "save_geometry",
    "to_arrays",
]
