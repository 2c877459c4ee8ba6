"""The decomposition that every affine method ends with."""

import numpy as np
from scipy.linalg import eigh

from steergauge.methods.context import NotApplicable

# Activations are kept in single precision, so singular values below this share of the largest are rounding.
RANK_TOLERANCE = 1e-5


def leading_directions(matrix: np.ndarray, rank: int, of: str = "the data") -> np.ndarray:
    """The first `rank` right singular vectors, as rows. More than the matrix has is NotApplicable."""
    directions = directions_up_to(matrix, rank)
    if len(directions) < rank:
        raise NotApplicable(f"rank {rank} is more than the {len(directions)} dimensions spanned by {of}")
    return directions


def directions_up_to(matrix: np.ndarray, limit: int) -> np.ndarray:
    """At most `limit` right singular vectors, leaving out those that only span rounding error."""
    matrix = matrix.astype(np.float64, copy=False)
    wide = len(matrix) < matrix.shape[1]
    # A few eigenvectors of the smaller Gram matrix are exact, and far cheaper than a full SVD.
    gram = matrix @ matrix.T if wide else matrix.T @ matrix
    squares, vectors = eigh(gram, subset_by_index=(max(0, len(gram) - limit), len(gram) - 1))
    vectors = vectors[:, squares > max(squares[-1], 0) * RANK_TOLERANCE**2][:, ::-1].T
    directions = vectors @ matrix if wide else vectors
    # Signs are arbitrary and differ between LAPACK builds; left so, one seed would give other samples.
    largest = np.take_along_axis(directions, np.abs(directions).argmax(1, keepdims=True), axis=1)
    return directions * np.sign(largest) / np.linalg.norm(directions, axis=1, keepdims=True)
