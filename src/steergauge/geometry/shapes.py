"""The geometries that methods recover."""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np


@runtime_checkable
class Geometry(Protocol):
    """Anything that points can be drawn from."""

    @property
    def rank(self) -> int:
        """The number of dimensions along which samples vary."""

    def sample(self, count: int, rng: np.random.Generator, sigma: float) -> np.ndarray:
        """Draw (count, width) points. A geometry that has its own extent ignores `sigma`."""


def as_array(values: Any, name: str, dimensions: int) -> np.ndarray:
    """A finite float32 array from an array or a tensor. NumPy has no bfloat16, so a tensor is cast first."""
    if hasattr(values, "detach"):
        values = values.detach().float().cpu().numpy()
    array = np.ascontiguousarray(values, dtype=np.float32)
    if array.ndim != dimensions:
        raise ValueError(f"{name} must have {dimensions} dimensions, but its shape is {array.shape}.")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinite values.")
    return array


def _settle(shape: object, **dimensions: int) -> None:
    for name, count in dimensions.items():
        object.__setattr__(shape, name, as_array(getattr(shape, name), name, count))


def _check_basis(offset: np.ndarray, basis: np.ndarray) -> None:
    if basis.shape[1] != len(offset):
        raise ValueError(f"basis must be (rank, {len(offset)}), but its shape is {basis.shape}.")
    if not np.allclose(basis @ basis.T, np.eye(len(basis)), atol=1e-2):
        raise ValueError("The rows of basis must be orthonormal.")


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    if not norms.all():
        raise ValueError("A vector of zeros has no direction.")
    # Rows that are already of unit length are left alone, so that saving and loading changes no bit.
    return vectors / np.where(np.abs(norms - 1) < 1e-6, 1, norms)


@dataclass(frozen=True, eq=False)
class AffineSubspace:
    """p = b + Lz, with z ~ N(0, σ²I)."""

    offset: np.ndarray
    """b: (width,)."""
    basis: np.ndarray
    """L: (rank, width), with orthonormal rows."""

    def __post_init__(self) -> None:
        _settle(self, offset=1, basis=2)
        _check_basis(self.offset, self.basis)

    @property
    def rank(self) -> int:
        return len(self.basis)

    def sample(self, count: int, rng: np.random.Generator, sigma: float) -> np.ndarray:
        z = rng.standard_normal((count, self.rank), dtype=np.float32)
        return self.offset + (np.float32(sigma) * z) @ self.basis

    def through_origin(self) -> "AffineSubspace":
        return AffineSubspace(np.zeros_like(self.offset), self.basis)


@dataclass(frozen=True, eq=False)
class Isotropic:
    """p = b + z, with z ~ N(0, σ²I) in every direction."""

    offset: np.ndarray

    def __post_init__(self) -> None:
        _settle(self, offset=1)

    @property
    def rank(self) -> int:
        return len(self.offset)

    def sample(self, count: int, rng: np.random.Generator, sigma: float) -> np.ndarray:
        return self.offset + np.float32(sigma) * rng.standard_normal((count, self.rank), dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Direction:
    """p = |z|v, with z ~ N(0, σ²). The other half of the line points away from the concept."""

    vector: np.ndarray
    """v: (width,), kept at unit length."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "vector", unit_rows(as_array(self.vector, "vector", 1)))

    @property
    def rank(self) -> int:
        return 1

    def sample(self, count: int, rng: np.random.Generator, sigma: float) -> np.ndarray:
        return np.float32(sigma) * np.abs(rng.standard_normal((count, 1), dtype=np.float32)) * self.vector


@dataclass(frozen=True, eq=False)
class Features:
    """p = Σ|zᵢ|dᵢ over an SAE's decoder rows: all of them if `joint`, else one drawn for each sample."""

    rows: np.ndarray
    """dᵢ: (rank, width), kept at unit length."""
    indices: np.ndarray
    """Each row's number in the SAE."""
    joint: bool

    def __post_init__(self) -> None:
        object.__setattr__(self, "rows", unit_rows(as_array(self.rows, "rows", 2)))
        object.__setattr__(self, "indices", np.ascontiguousarray(self.indices, dtype=np.int64))
        object.__setattr__(self, "joint", bool(self.joint))

    @property
    def rank(self) -> int:
        return len(self.rows)

    def sample(self, count: int, rng: np.random.Generator, sigma: float) -> np.ndarray:
        z = np.float32(sigma) * np.abs(rng.standard_normal((count, self.rank), dtype=np.float32))
        if not self.joint:
            z *= np.arange(self.rank) == rng.integers(self.rank, size=(count, 1))
        return z @ self.rows


@dataclass(frozen=True, eq=False)
class Points:
    """One of a fixed set of vectors, each as likely as the next."""

    vectors: np.ndarray
    """(count, width)."""

    def __post_init__(self) -> None:
        _settle(self, vectors=2)

    @property
    def rank(self) -> int:
        return 0

    def sample(self, count: int, rng: np.random.Generator, sigma: float) -> np.ndarray:
        return self.vectors[rng.integers(len(self.vectors), size=count)]


@dataclass(frozen=True, eq=False)
class Spline:
    """A cubic curve inside an affine subspace: periodic if its last knot is its first, else natural."""

    offset: np.ndarray
    basis: np.ndarray
    """(dimensions, width), with orthonormal rows."""
    knots: np.ndarray
    """(knots, dimensions): the coordinates that the curve passes through."""
    positions: np.ndarray
    """The curve's parameter at each knot, increasing."""

    def __post_init__(self) -> None:
        _settle(self, offset=1, basis=2, knots=2, positions=1)
        _check_basis(self.offset, self.basis)

    @property
    def rank(self) -> int:
        return 1

    @property
    def closed(self) -> bool:
        return np.array_equal(self.knots[0], self.knots[-1])

    def at(self, positions: np.ndarray) -> np.ndarray:
        """The (positions, width) points of the curve at these values of its parameter."""
        from scipy.interpolate import CubicSpline  # slow to import

        curve = CubicSpline(self.positions, self.knots, bc_type="periodic" if self.closed else "natural")
        return self.offset + curve(positions).astype(np.float32) @ self.basis

    def sample(self, count: int, rng: np.random.Generator, sigma: float) -> np.ndarray:
        # The whole part picks a segment and the fraction a place on it, whatever the segments' lengths.
        places = rng.uniform(0, len(self.knots) - 1, size=count)
        return self.at(np.interp(places, np.arange(len(self.knots)), self.positions))
