"""Edits to the residual stream. Layer L is the output of decoder block L, before any final norm."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np
import torch
from torch import Tensor

from steergauge.errors import UserError

Positions = Literal["all", "prompt", "generated"]
"""Which tokens an edit touches. The first token, an attention sink, is never among them."""

Vector = Tensor | np.ndarray | Sequence[float]


@runtime_checkable
class Edit(Protocol):
    """A change to each token's activation that depends on that activation alone.

    An edit whose `apply` never reads a value back from the device may set `capturable = True`, which
    lets it run inside a CUDA graph.
    """

    @property
    def layers(self) -> Sequence[int]: ...

    @property
    def positions(self) -> Positions: ...

    def apply(self, hidden: Tensor, layer: int) -> Tensor:
        """Float32 (tokens, width) in, and a new tensor of the same shape out."""


RowEdits = Edit | Sequence[Edit] | None
"""What one row is steered with. Edits at the same layer apply in the order given."""


class Terms(NamedTuple):
    """h ← keep·h + shift + ‖h‖·push, for one row or, stacked, for many."""

    keep: Tensor
    shift: Tensor
    push: Tensor

    def apply(self, hidden: Tensor) -> Tensor:
        kept = torch.addcmul(self.shift, self.keep, hidden)
        return torch.addcmul(kept, hidden.norm(dim=-1, keepdim=True), self.push)

    def to(self, device: torch.device) -> "Terms":
        return Terms(*(term.to(device) for term in self))


class TabularEdit(ABC):
    """An edit that is a row of a table, so that a batch of different ones costs one operation."""

    @abstractmethod
    def terms(self, layer: int) -> Terms: ...

    def apply(self, hidden: Tensor, layer: int) -> Tensor:
        return self.terms(layer).to(hidden.device).apply(hidden)


@dataclass(frozen=True, eq=False)
class Interpolate(TabularEdit):
    """h ← (1−α)h + αp"""

    layer: int
    point: Vector
    alpha: float
    positions: Positions = "all"

    def __post_init__(self) -> None:
        _check_finite("alpha", self.alpha)
        object.__setattr__(self, "point", _vector(self.point, "point"))

    @property
    def layers(self) -> tuple[int]:
        return (self.layer,)

    def terms(self, layer: int) -> Terms:
        shift = self.alpha * torch.as_tensor(self.point)
        return Terms(shift.new_tensor([1.0 - self.alpha]), shift, torch.zeros_like(shift))


@dataclass(frozen=True, eq=False)
class Add(TabularEdit):
    """h ← h + β‖h‖·r/‖r‖, where β is `coefficient`; with a `scale`, h ← h + β·scale·r/‖r‖."""

    layers: Sequence[int]
    direction: Vector | Sequence[Vector] | Mapping[int, Vector]
    """One for all the layers, or one a layer: in the order of `layers`, or keyed by layer."""
    coefficient: float
    scale: float | Sequence[float] | None = None
    """An absolute length in place of ‖h‖, for all the layers or one a layer."""
    positions: Positions = "all"

    def __post_init__(self) -> None:
        _check_finite("coefficient", self.coefficient)
        object.__setattr__(self, "layers", tuple(self.layers))
        object.__setattr__(self, "direction", _unit_directions(self.direction, self.layers))
        if self.scale is not None:
            scales = np.asarray(self.scale, dtype=float).ravel()
            if len(scales) not in (1, len(self.layers)) or not np.isfinite(scales).all():
                raise UserError(f"Give one finite scale, or one for each of the {len(self.layers)} layers.")

    def terms(self, layer: int) -> Terms:
        index = self.layers.index(layer)
        step = self.coefficient * torch.as_tensor(self.direction)[index]
        keep, zero = step.new_ones(1), torch.zeros_like(step)
        if self.scale is None:
            return Terms(keep, zero, step)
        return Terms(keep, float(np.resize(self.scale, len(self.layers))[index]) * step, zero)


@dataclass(frozen=True, eq=False)
class ProjectOut:
    """h ← h − c(h·r̂)r̂, where c is `coefficient`: at 1, all of the direction is removed."""

    capturable: ClassVar[bool] = True

    layers: Sequence[int]
    direction: Vector | Sequence[Vector] | Mapping[int, Vector]
    """One for all the layers, or one a layer."""
    coefficient: float = 1.0
    positions: Positions = "all"

    def __post_init__(self) -> None:
        _check_finite("coefficient", self.coefficient)
        object.__setattr__(self, "layers", tuple(self.layers))
        object.__setattr__(self, "direction", _unit_directions(self.direction, self.layers))

    def apply(self, hidden: Tensor, layer: int) -> Tensor:
        # Kept on the device after the first call, since a CUDA graph cannot copy from the host.
        directions = torch.as_tensor(self.direction, device=hidden.device)
        object.__setattr__(self, "direction", directions)
        unit = directions[self.layers.index(layer)]
        return hidden - self.coefficient * torch.outer(hidden @ unit, unit)


def _check_finite(name: str, value: float) -> None:
    if not math.isfinite(value):
        raise UserError(f"An edit's {name} must be a finite number, not {value}.")


def _vector(value: Any, name: str) -> Tensor:
    """A float32 copy on the CPU, so that later changes to the caller's array do not reach the edit."""
    if isinstance(value, Tensor):
        vector = value.detach().to("cpu", torch.float32, copy=True)
    else:
        vector = torch.from_numpy(np.array(value, dtype=np.float32))
    if vector.ndim != 1:
        raise UserError(f"An edit's {name} must be one vector, not an array of shape {tuple(vector.shape)}.")
    if not vector.isfinite().all():
        raise UserError(f"An edit's {name} holds NaN or infinity. Check how it was computed.")
    return vector


def _unit_directions(direction: Any, layers: Sequence[int]) -> Tensor:
    """(layers, width), each of length 1."""
    if not layers or len(set(layers)) != len(layers):
        raise UserError(f"An edit needs at least one layer and each only once, not {list(layers)}.")
    if isinstance(direction, Mapping):
        vectors = [direction[layer] for layer in layers if layer in direction]
    else:
        vectors = list(direction) if np.ndim(direction[0]) else [direction] * len(layers)
    if len(vectors) != len(layers):
        raise UserError(
            f"There are {len(vectors)} directions for {len(layers)} layers. Give one, or one each."
        )
    stacked = torch.stack([_vector(vector, "direction") for vector in vectors])
    lengths = stacked.norm(dim=-1, keepdim=True)
    if not lengths.all():
        raise UserError("An edit's direction has length 0, so it points nowhere. Check how it was computed.")
    return stacked / lengths
