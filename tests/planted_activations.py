"""Activations with a known structure, and ways to compare what a method finds with it."""

from dataclasses import replace

import numpy as np
from scipy.linalg import subspace_angles

from steergauge.data.concepts import load_concept
from steergauge.methods import Activations, FitContext

WIDTH = 32


def orthonormal(rows, width=WIDTH, seed=0):
    return np.linalg.qr(np.random.default_rng(seed).standard_normal((width, rows)))[0].T


def degrees_between(a, b):
    """The largest principal angle between the spans of two sets of rows."""
    return np.degrees(subspace_angles(np.atleast_2d(a).T, np.atleast_2d(b).T).max())


def context_of(values, labels=None, concept="animals", negatives=None, **given):
    labels = ["cat"] * len(values) if labels is None else labels
    negatives = np.zeros((0, values.shape[1])) if negatives is None else negatives
    context = FitContext(load_concept(concept), 1, Activations(values, labels), negatives)
    return replace(context, **given)


def planted_context(rank=3, classes=7, each=40, noise=0.05, concept="days"):
    """Classes whose centres lie in one affine subspace, with that subspace's offset and basis."""
    rng = np.random.default_rng(1)
    basis, offset = orthonormal(rank), 3 * rng.standard_normal(WIDTH)
    coordinates = rng.standard_normal((classes, rank))
    coordinates = 3 * np.linalg.qr(coordinates - coordinates.mean(0))[0] * np.linspace(1.5, 1, rank)
    values = offset + np.repeat(coordinates, each, 0) @ basis
    values += noise * rng.standard_normal(values.shape)
    names = [instance.name for instance in load_concept(concept).instances[:classes]]
    negatives = rng.standard_normal((200, WIDTH))
    return context_of(values, np.repeat(names, each), concept, negatives), offset, basis
