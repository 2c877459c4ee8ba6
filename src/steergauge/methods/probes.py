"""Subspaces from the weights of a classifier that tells the concept's values apart."""

import numpy as np
import torch

from steergauge.geometry import AffineSubspace
from steergauge.methods.context import Activations, FitContext, NotApplicable
from steergauge.methods.deferred import deferred
from steergauge.methods.subspace import leading_directions

LogisticRegression = deferred("sklearn.linear_model", "LogisticRegression")

ITERATIONS = 300
PENALTY = 0.1
"""The nuclear norm's weight, as a share of the smallest that would make the classifier zero."""


def linear_probe(context: FitContext, rank: int) -> AffineSubspace:
    """Span the directions that a multinomial classifier reads most."""
    inputs, classes = _task(context.activations)
    if rank > classes.max():
        raise NotApplicable(f"rank {rank} needs more than the {classes.max() + 1} values that there are")
    weights = LogisticRegression(max_iter=ITERATIONS).fit(inputs, classes).coef_  # (classes, width)
    return _span(weights, rank, context.activations)


def schatten_probe(context: FitContext) -> AffineSubspace:
    """The same under a nuclear-norm penalty, which chooses the rank too."""
    inputs, classes = _task(context.activations)
    weights, _ = low_rank_classifier(inputs, classes, context.seed)
    return _span(weights, effective_rank(weights), context.activations)


def effective_rank(matrix: np.ndarray) -> int:
    """exp of the entropy of σᵢ/Σσ, rounded."""
    from scipy.stats import entropy  # slow to import

    return round(float(np.exp(entropy(np.linalg.svd(matrix, compute_uv=False)))))


@torch.enable_grad()
def low_rank_classifier(inputs: np.ndarray, classes: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Weights W = AB and a bias. At the optimum, ½(‖A‖² + ‖B‖²) is W's nuclear norm."""
    x, y = torch.as_tensor(inputs), torch.as_tensor(classes)
    targets = torch.nn.functional.one_hot(y).float()
    (examples, width), count = x.shape, targets.shape[1]
    # W = 0 is optimal exactly when the penalty passes the spectral norm of the loss's gradient there.
    penalty = PENALTY * torch.linalg.matrix_norm((targets - targets.mean(0)).T @ x / examples, 2)
    if penalty < 1e-6:
        raise NotApplicable("the values' activations all have the same mean")
    generator = torch.Generator().manual_seed(seed)
    inner = min(count, width)
    a = (0.1 * torch.randn(count, inner, generator=generator) / inner**0.5).requires_grad_()
    b = (0.1 * torch.randn(inner, width, generator=generator) / width**0.5).requires_grad_()
    bias = torch.zeros(count, requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [a, b, bias],
        max_iter=ITERATIONS,
        history_size=10,
        tolerance_change=1e-7,
        line_search_fn="strong_wolfe",
    )

    def objective() -> torch.Tensor:
        optimiser.zero_grad()
        loss = torch.nn.functional.cross_entropy(x @ (a @ b).T + bias, y)
        loss = loss + penalty / 2 * (a.square().sum() + b.square().sum())
        loss.backward()
        return loss.detach()

    optimiser.step(objective)
    return (a @ b).detach().numpy(), bias.detach().numpy()


def _task(activations: Activations) -> tuple[np.ndarray, np.ndarray]:
    centred = activations.centred()
    if len(activations.instances) < 2 or not centred.any():
        raise NotApplicable("a probe needs two values or more, whose activations differ")
    # One scale for all dimensions, so that the weights' directions are directions in activation space.
    return (centred / centred.std()).astype(np.float32), activations.classes()


def _span(weights: np.ndarray, rank: int, activations: Activations) -> AffineSubspace:
    if len(weights) > 1:  # a part that every class's weights share changes no prediction
        weights = weights - weights.mean(0, dtype=np.float64)
    basis = leading_directions(weights, rank, of="the probe's weights")
    return AffineSubspace(offset=activations.mean(), basis=basis)
