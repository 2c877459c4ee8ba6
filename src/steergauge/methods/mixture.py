"""A mixture of factor analysers, Σπₖ N(μₖ, WₖWₖᵀ + Ψ), and its training."""

import logging
import math
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import torch
from torch import Tensor

logger = logging.getLogger(__name__)

BATCH = 256
BUFFER = 32_768
"""Tokens held at once. Each buffer is shuffled and then dropped, so memory does not grow with the text."""
LEARNING_RATE = 3e-3
_NOISE_FLOOR = 1e-4
_BLOCK = 256
_SPREAD_OUT_UP_TO = 512
"""Components. k-means++ passes over its sample once for each, which at thousands takes hours."""


class Mixture(NamedTuple):
    logits: Tensor
    """(components,): π is their softmax."""
    means: Tensor
    """(components, width)."""
    loadings: Tensor
    """(components, rank, width)."""
    noise: Tensor
    """The diagonal of Ψ: (1, width) where it is shared, else (components, width)."""

    def log_joint(self, hidden: Tensor) -> Tensor:
        """(tokens, components): log πₖ + log N(h; μₖ, WₖWₖᵀ + Ψ)."""
        # Squares are expanded below, which loses precision far from the origin.
        centre = hidden.mean(0)
        parts = (self.means - centre, self.loadings, self.noise.expand_as(self.means))
        blocks = zip(*(part.split(_BLOCK) for part in parts), strict=True)
        return torch.cat([_log_density(hidden - centre, *b) for b in blocks], 1) + self.logits.log_softmax(0)

    def responsibilities(self, hidden: Tensor, temperature: float = 1.0) -> Tensor:
        return (self.log_joint(hidden) / temperature).softmax(1)


def _log_density(hidden: Tensor, means: Tensor, loadings: Tensor, noise: Tensor) -> Tensor:
    """By the Woodbury identity, which needs only the (rank, rank) matrix I + WᵀΨ⁻¹W of each component."""
    components, rank, width = loadings.shape
    weighted = loadings / noise[:, None]
    cholesky = torch.linalg.cholesky(torch.eye(rank, device=hidden.device) + weighted @ loadings.mT)
    diagonal = hidden.square() @ noise.reciprocal().T - 2 * hidden @ (means / noise).T
    diagonal = diagonal + (means.square() / noise).sum(1)
    projected = (weighted.flatten(0, 1) @ hidden.T).view(components, rank, -1) - weighted @ means[..., None]
    along_factors = torch.linalg.solve_triangular(cholesky, projected, upper=False).square().sum(1).T
    log_determinant = noise.log().sum(1) + 2 * cholesky.diagonal(dim1=1, dim2=2).log().sum(1)
    return -(width * math.log(2 * math.pi) + log_determinant + diagonal - along_factors) / 2


@torch.enable_grad()
def train_mixture(
    stream: Iterable[Tensor], components: int, rank: int, passes: int, seed: int, device: str = "cpu"
) -> Mixture:
    """Start from k-means, and climb the likelihood with Adam, `passes` times over each buffer."""
    generator = torch.Generator().manual_seed(seed)
    buffers = _buffers(stream, max(BUFFER, 2 * components * rank))
    first = next(buffers)
    # In these units one learning rate suits every model and layer.
    centre, scale = first.mean(0), first.var(0).mean().sqrt()
    start = _from_clusters((first - centre) / scale, components, rank, seed, generator)
    parameters = [part.to(device).requires_grad_() for part in start._replace(noise=start.noise.log())]
    optimiser = torch.optim.Adam(parameters, lr=LEARNING_RATE)

    def current() -> Mixture:
        return Mixture._make([*parameters[:-1], parameters[-1].exp() + _NOISE_FLOOR])

    for buffer in chain([first], buffers):
        for _ in range(passes):
            for batch in torch.randperm(len(buffer), generator=generator).split(BATCH):
                optimiser.zero_grad()
                hidden = ((buffer[batch] - centre) / scale).to(device)
                current().log_joint(hidden).logsumexp(1).mean().neg().backward()
                optimiser.step()
    logits, means, loadings, noise = (part.detach().cpu() for part in current())
    return Mixture(logits, centre + scale * means, scale * loadings, scale**2 * noise)


def _buffers(stream: Iterable[Tensor], size: int) -> Iterator[Tensor]:
    held, tokens = [], 0
    for hidden in stream:
        held.append(hidden.float())
        if (tokens := tokens + len(hidden)) >= size:
            yield torch.cat(held)
            held, tokens = [], 0
    if held:
        yield torch.cat(held)


def _from_clusters(
    hidden: Tensor, components: int, rank: int, seed: int, generator: torch.Generator
) -> Mixture:
    """Each cluster's centre and principal components. Random loadings would need far more text."""
    from sklearn.cluster import MiniBatchKMeans  # slow to import

    logger.info("Starting from k-means, with %d clusters of %d tokens.", components, len(hidden))
    init, tries = ("k-means++", 3) if components <= _SPREAD_OUT_UP_TO else ("random", 1)
    clusters = MiniBatchKMeans(components, init=init, n_init=tries, random_state=seed).fit(hidden.numpy())
    means, labels = torch.from_numpy(clusters.cluster_centers_), torch.from_numpy(clusters.labels_).long()
    # Not zero, where a cluster has too few tokens to fill them: zero loadings get no gradient.
    loadings = 0.01 * torch.randn(components, rank, hidden.shape[1], generator=generator)
    unexplained = hidden - means[labels]
    for component in labels.unique():
        residuals = unexplained[labels == component]
        _, lengths, directions = torch.linalg.svd(residuals, full_matrices=False)
        lengths, directions = lengths[:rank], directions[:rank]
        loadings[component, : len(lengths)] += lengths[:, None] * directions / math.sqrt(len(residuals))
        unexplained[labels == component] = residuals - residuals @ directions.T @ directions
    counts = torch.bincount(labels, minlength=components)
    return Mixture((counts + 1).log(), means, loadings, unexplained.square().mean(0)[None] + _NOISE_FLOOR)
