"""Edits to the residual stream. Layer L is the output of decoder block L, before any final norm."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np
import torch
from torch import Tensor

from steergauge.errors import UserError
from steergauge.store.keys import KEYED_IF_SET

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


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fading:
    """An edit that may stop or fade as the reply goes on. The prompt always gets all of it."""

    first: int | None = field(default=None, metadata=KEYED_IF_SET)
    """It touches only so many generated tokens."""
    half_life: float | None = field(default=None, metadata=KEYED_IF_SET)
    """Generated token i, from 0, gets the share 0.5^(i/half_life) of it."""

    def __post_init__(self) -> None:
        if self.first is not None and not (isinstance(self.first, int | np.integer) and self.first >= 0):
            raise UserError(f"An edit's `first` is a whole number of tokens, 0 or more, not {self.first}.")
        if self.half_life is not None and not 0 < self.half_life < math.inf:
            raise UserError(f"An edit's `half_life` is a number of tokens above 0, not {self.half_life}.")


@dataclass(frozen=True, eq=False)
class Directed(Fading):
    """An edit along a direction, which is kept at length 1."""

    layers: Sequence[int]
    direction: Vector | Sequence[Vector] | Mapping[int, Vector]
    """One for all the layers, or one a layer: in the order of `layers`, or keyed by layer."""

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "layers", tuple(self.layers))
        object.__setattr__(self, "direction", _unit_directions(self.direction, self.layers))

    def _unit(self, hidden: Tensor, layer: int) -> Tensor:
        return _resident(self, "direction", hidden)[self.layers.index(layer)]


@dataclass(frozen=True, eq=False)
class Interpolate(Fading, TabularEdit):
    """h ← (1−α)h + αp"""

    layer: int
    point: Vector
    alpha: float
    positions: Positions = "all"

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_finite("alpha", self.alpha)
        object.__setattr__(self, "point", _vector(self.point, "point"))

    @property
    def layers(self) -> tuple[int]:
        return (self.layer,)

    def terms(self, layer: int) -> Terms:
        shift = self.alpha * torch.as_tensor(self.point)
        return Terms(shift.new_tensor([1.0 - self.alpha]), shift, torch.zeros_like(shift))


@dataclass(frozen=True, eq=False)
class Add(Directed, TabularEdit):
    """h ← h + β‖h‖·r/‖r‖, where β is `coefficient`; with a `scale`, h ← h + β·scale·r/‖r‖."""

    coefficient: float
    scale: float | Sequence[float] | None = None
    """An absolute length in place of ‖h‖, for all the layers or one a layer."""
    positions: Positions = "all"

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_finite("coefficient", self.coefficient)
        if self.scale is not None:
            _numbers("scale", self.scale, self.layers)

    def terms(self, layer: int) -> Terms:
        index = self.layers.index(layer)
        step = self.coefficient * torch.as_tensor(self.direction)[index]
        keep, zero = step.new_ones(1), torch.zeros_like(step)
        if self.scale is None:
            return Terms(keep, zero, step)
        return Terms(keep, float(np.resize(self.scale, len(self.layers))[index]) * step, zero)


@dataclass(frozen=True, eq=False)
class ProjectOut(Directed):
    """h ← h − c(h·r̂)r̂, where c is `coefficient`: at 1, all of the direction is removed."""

    capturable: ClassVar[bool] = True

    coefficient: float = 1.0
    positions: Positions = "all"

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_finite("coefficient", self.coefficient)

    def apply(self, hidden: Tensor, layer: int) -> Tensor:
        unit = self._unit(hidden, layer)
        return hidden - self.coefficient * torch.outer(hidden @ unit, unit)


@dataclass(frozen=True, eq=False)
class Clamp(Directed):
    """h ← h + c(v − h·r̂)r̂, where c is `coefficient`: at 1, the component along r̂ becomes `value`."""

    capturable: ClassVar[bool] = True

    value: float | Sequence[float]
    """One for all the layers, or one a layer."""
    coefficient: float = 1.0
    positions: Positions = "all"

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_finite("coefficient", self.coefficient)
        object.__setattr__(self, "value", _numbers("value", self.value, self.layers))

    def apply(self, hidden: Tensor, layer: int) -> Tensor:
        unit, value = self._unit(hidden, layer), float(np.ravel(self.value)[self.layers.index(layer)])
        return hidden + self.coefficient * torch.outer(value - hidden @ unit, unit)


@dataclass(frozen=True, eq=False)
class Rotate(Directed):
    """Turns h by `angle` radians towards r, in the plane of the two, and keeps ‖h‖.

    A negative angle turns away. The turn stops on reaching r, or −r.
    """

    capturable: ClassVar[bool] = True

    angle: float
    positions: Positions = "all"

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_finite("angle", self.angle)

    def apply(self, hidden: Tensor, layer: int, share: Tensor | float = 1.0) -> Tensor:
        unit = self._unit(hidden, layer)
        along = (hidden @ unit)[:, None]
        rest = hidden - along * unit
        norm, across = hidden.norm(dim=-1, keepdim=True), rest.norm(dim=-1, keepdim=True)
        before = torch.atan2(across, along)
        after = (before - share * self.angle).clamp(0, math.pi)
        turned = norm * (after.cos() * unit + after.sin() * rest / across.clamp_min(1e-30))
        # An activation that lies along r spans no plane with it.
        return torch.where((after != before) & (across > 1e-5 * norm), turned, hidden)


@dataclass(frozen=True, eq=False)
class Conditional:
    """`edit`, at just those tokens where a linear probe fires: h·w + b > 0, for h before the edit."""

    edit: Edit
    weights: Vector | Sequence[Vector] | Mapping[int, Vector]
    """w: one for all of the edit's layers, or one a layer."""
    bias: float | Sequence[float] = 0.0
    _tables: dict[int, Terms] = field(default_factory=dict, init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.edit, Edit):
            raise UserError(f"Conditional takes one edit, and a {type(self.edit).__name__} is not one.")
        object.__setattr__(self, "weights", _by_layer(self.weights, self.layers, "probe"))
        object.__setattr__(self, "bias", _numbers("bias", self.bias, self.layers))

    @property
    def layers(self) -> tuple[int, ...]:
        return tuple(self.edit.layers)

    @property
    def positions(self) -> Positions:
        return self.edit.positions

    @property
    def capturable(self) -> bool:
        return isinstance(self.edit, TabularEdit) or getattr(self.edit, "capturable", False)

    def fires(self, hidden: Tensor, layer: int) -> Tensor:
        """(tokens, 1)"""
        index = self.layers.index(layer)
        along = hidden @ _resident(self, "weights", hidden)[index]
        return (along + float(np.ravel(self.bias)[index]) > 0)[:, None]

    def apply(self, hidden: Tensor, layer: int) -> Tensor:
        fires = self.fires(hidden, layer)
        if isinstance(self.edit, TabularEdit):
            terms = self._tables[layer] = (self._tables.get(layer) or self.edit.terms(layer)).to(
                hidden.device
            )
            return torch.where(fires, terms.apply(hidden), hidden)
        return torch.where(fires, self.edit.apply(hidden, layer), hidden)


def widths(edit: Edit) -> set[int]:
    """The lengths of an edit's vectors, as far as they are known."""
    if isinstance(edit, TabularEdit):
        return {len(edit.terms(edit.layers[0]).shift)}
    if isinstance(edit, Conditional):
        return {torch.as_tensor(edit.weights).shape[1], *widths(edit.edit)}
    return {torch.as_tensor(edit.direction).shape[1]} if isinstance(edit, Directed) else set()


def _resident(edit: object, name: str, hidden: Tensor) -> Tensor:
    """An edit's tensor, which then stays on the device, since a CUDA graph cannot copy from the host."""
    tensor = getattr(edit, name).to(hidden.device)
    object.__setattr__(edit, name, tensor)
    return tensor


def _numbers(name: str, value: float | Sequence[float], layers: Sequence[int]) -> tuple[float, ...]:
    numbers = np.asarray(value, dtype=float).ravel()
    if len(numbers) not in (1, len(layers)) or not np.isfinite(numbers).all():
        raise UserError(f"Give one finite {name}, or one for each of the {len(layers)} layers.")
    return tuple(np.resize(numbers, len(layers)).tolist())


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


def _by_layer(direction: Any, layers: Sequence[int], name: str) -> Tensor:
    """(layers, width)"""
    if not layers or len(set(layers)) != len(layers):
        raise UserError(f"An edit needs at least one layer and each only once, not {list(layers)}.")
    if isinstance(direction, Mapping):
        vectors = [direction[layer] for layer in layers if layer in direction]
    else:
        vectors = list(direction) if np.ndim(direction[0]) else [direction] * len(layers)
    if len(vectors) != len(layers):
        raise UserError(f"There are {len(vectors)} {name}s for {len(layers)} layers. Give one, or one each.")
    return torch.stack([_vector(vector, name) for vector in vectors])


def _unit_directions(direction: Any, layers: Sequence[int]) -> Tensor:
    """(layers, width), each of length 1."""
    stacked = _by_layer(direction, layers, "direction")
    lengths = stacked.norm(dim=-1, keepdim=True)
    if not lengths.all():
        raise UserError("An edit's direction has length 0, so it points nowhere. Check how it was computed.")
    return stacked / lengths
