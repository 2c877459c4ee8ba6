"""Applies each row's edits to a batch's activations, and measures what they did."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from steergauge.engine.steering.edits import Edit, TabularEdit, Terms
from steergauge.engine.steering.fading import Fade, apply_share, fades
from steergauge.engine.steering.rows import GENERATED, PHASES, Layout, Row
from steergauge.errors import UserError


@dataclass(frozen=True, eq=False)
class Selected:
    """An edit that is no row of a table, and the slots that it applies to."""

    edit: Edit
    layer: int
    slots: Tensor

    def apply(self, hidden: Tensor, age: Tensor | None) -> Tensor:
        before = hidden[self.slots]
        if age is not None and fades(self.edit):
            after = apply_share(self.edit, before, self.layer, Fade.of(self.edit).share(age[self.slots]))
        else:
            after = self.edit.apply(before, self.layer)
        if after.shape != before.shape:
            raise UserError(
                f"{type(self.edit).__name__}.apply returned shape {tuple(after.shape)} "
                f"for activations of shape {tuple(before.shape)}. It must keep the shape."
            )
        return hidden.index_copy(0, self.slots, after.to(hidden.dtype))


@dataclass(frozen=True, eq=False)
class FadingTerms:
    """A table in which some edits fade."""

    terms: Terms
    fade: Fade

    def apply(self, hidden: Tensor, age: Tensor | None) -> Tensor:
        assert age is not None
        return torch.lerp(hidden, self.terms.apply(hidden), self.fade.share(age))


Step = Terms | FadingTerms | Selected


def plan_steps(rows: Sequence[Row], layer: int, layout: Layout, device: torch.device) -> list[Step]:
    """What to do at `layer`. All choices are made here on the host, so applying them never waits for it."""
    here = [[edit for edit in row.edits if layer in edit.layers] for row in rows]
    steps: list[Step] = []
    for turn in range(max(map(len, here))):
        users: dict[int, list[int]] = defaultdict(list)
        for index, edits in enumerate(here):
            if turn < len(edits):
                users[id(edits[turn])].append(index)
        distinct = [here[indices[0]][turn] for indices in users.values()]
        # Edits are numbered from 1, and 0 is "none".
        number = np.zeros(len(rows), dtype=int)
        touches = np.zeros((len(distinct) + 1, 3), dtype=bool)
        for count, (edit, indices) in enumerate(zip(distinct, users.values(), strict=True), start=1):
            number[indices] = count
            touches[count, list(PHASES[edit.positions])] = True
        chosen = number[layout.row]
        steps += _steps(
            distinct, chosen * touches[chosen, np.minimum(layout.phase, GENERATED)], layer, device
        )
    return steps


def _steps(edits: list[Edit], chosen: np.ndarray, layer: int, device: torch.device) -> list[Step]:
    steps: list[Step] = []
    terms: list[Terms] = []
    fading = [Fade()]
    line = np.zeros(len(edits) + 1, dtype=int)
    for number, edit in enumerate(edits, start=1):
        if isinstance(edit, TabularEdit):
            terms.append(edit.terms(layer))
            fading.append(Fade.of(edit))
            line[number] = len(terms)
        elif len(slots := np.flatnonzero(chosen == number)):
            steps.append(Selected(edit, layer, torch.as_tensor(slots, device=device)))
    if terms:
        zero = torch.zeros_like(terms[0].shift)
        columns = zip(Terms(zero.new_ones(1), zero, zero), *terms, strict=True)
        lines = torch.as_tensor(line[chosen], device=device)
        table = Terms(*(torch.stack(column).to(device)[lines] for column in columns))
        if len(set(fading)) == 1:
            return [*steps, table]
        by_slot = torch.tensor(fading, dtype=torch.float32, device=device)[lines]
        steps.append(FadingTerms(table, Fade(*by_slot.split(1, dim=1))))
    return steps


def edit_slots(rows: Sequence[Row], layer: int, layout: Layout, hidden: Tensor) -> tuple[Tensor, Tensor]:
    """Plans and applies, for a pass that is made once."""
    age = torch.as_tensor(layout.phase - GENERATED) if any_fade(rows) else None
    return apply_steps(plan_steps(rows, layer, layout, hidden.device), hidden, age)


def any_fade(rows: Sequence[Row]) -> bool:
    return any(fades(edit) for row in rows for edit in row.edits)


def apply_steps(steps: Sequence[Step], hidden: Tensor, age: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """The edited activations, and each slot's ‖h′ − h‖/‖h‖ after rounding to the model's dtype."""
    before = after = hidden.float()
    age = None if age is None else age.to(before)[:, None]
    for step in steps:
        after = step.apply(after) if isinstance(step, Terms) else step.apply(after, age)
    edited = after.to(hidden.dtype)
    return edited, relative_change(before, edited.float())


def relative_change(before: Tensor, after: Tensor) -> Tensor:
    return (after - before).norm(dim=-1) / before.norm(dim=-1).clamp_min(1e-30)
