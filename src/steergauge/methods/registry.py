"""Every built-in method, by name."""

from steergauge.errors import unknown_name
from steergauge.methods.diffmean import diffmean_pairs, diffmean_r1
from steergauge.methods.method import Method
from steergauge.methods.offset import isotropic, offset_only
from steergauge.methods.pca import pca
from steergauge.methods.spline import spline

_DIRECTIONS = (Method("diffmean-r1", diffmean_r1),)
_OTHERS = (
    Method("pca", pca, ranked=True, affine=True),
    Method("diffmean-pairs", diffmean_pairs, ranked=True, affine=True),
    Method("spline", spline),
    Method("isotropic", isotropic),
    Method("offset-only", offset_only),
    Method("prompting", None, steering="prompt"),
    Method("unsteered", None, steering="none"),
)
_VARIANTS = (*(m.linear() for m in _OTHERS if m.affine), *(m.added() for m in _DIRECTIONS))

METHODS = {method.name: method for method in (*_DIRECTIONS, *_OTHERS, *_VARIANTS)}


def get_method(name: str) -> Method:
    if name not in METHODS:
        raise unknown_name("method", name, METHODS)
    return METHODS[name]
