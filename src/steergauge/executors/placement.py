"""How many workers a cluster takes, and how much of a GPU each gets."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from steergauge.engine.spec import ModelSpec
from steergauge.errors import UserError


class Placement(NamedTuple):
    workers: int
    gpus: float
    """Of each worker."""


def place(model: ModelSpec, workers: int | None, gpus_by_node: Sequence[int]) -> Placement:
    """By default, a worker for each GPU, or for each node if the model is spread or on CPUs."""
    if not model.device.startswith("cuda"):
        return Placement(workers or len(gpus_by_node), 0)
    if model.device != "cuda":
        raise UserError(f"Workers are given their GPUs, so none can be {model.device}. Set device to cuda.")
    if not (total := sum(gpus_by_node)):
        raise UserError("The study runs on cuda, and the Ray cluster has no GPU. Start it with --num-gpus.")
    workers = workers or (sum(map(bool, gpus_by_node)) if model.device_map else total)
    if workers > total:
        # Ray counts in ten-thousandths, and a third rounded up would not fit three times.
        return Placement(workers, math.floor(10_000 / math.ceil(workers / total)) / 10_000)
    if not model.device_map:
        return Placement(workers, 1)
    # A model cannot span nodes.
    sizes = range(1, max(gpus_by_node) + 1)
    return Placement(workers, max(size for size in sizes if sum(n // size for n in gpus_by_node) >= workers))
