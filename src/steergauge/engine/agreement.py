"""Whether a path gives what the model itself gives, on one row at a time with no cache and no padding."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from steergauge.engine import incidents
from steergauge.engine.backends.admission import needs_examination, unwrapped
from steergauge.engine.backends.structure import Unsound, check_structure
from steergauge.engine.loading.architecture import evaluating, input_device, with_hidden
from steergauge.engine.reading import require_finite
from steergauge.engine.steering.edits import Add, Edit, ProjectOut, Rotate
from steergauge.engine.steering.fading import Fade, apply_share, fades
from steergauge.engine.steering.rows import Row
from steergauge.engine.steering.trace import Backend, Trace
from steergauge.errors import UserError

if TYPE_CHECKING:
    from steergauge.engine.runtime import Runtime

Model = TypeVar("Model", bound="Runtime")

_TEXT = (
    "The old lighthouse keeper climbed the stairs every evening, lit the lamp, and wrote down the names of "
    "the ships that passed. In winter, when few came, he read about gardens and planned one of his own. "
)
_ROWS_ON_CUDA = 40
"""Enough for a batch to shrink, and so to be recorded at two sizes."""


def tolerance(lm: "Runtime") -> float:
    """How far logits may differ by rounding alone, as a share of their spread."""
    exact = lm.model.dtype == torch.float32 and not getattr(lm.model, "is_quantized", False)
    return 0.005 if exact and torch.get_float32_matmul_precision() == "highest" else 0.15


@torch.no_grad()
def uncached_logits(lm: "Runtime", row: Row) -> Tensor:
    """(tokens, vocabulary), from code that shares only the edits with either path."""
    start = row.prompt_length
    spans = {"all": slice(1, None), "prompt": slice(1, start), "generated": slice(start, None)}

    def edited(layer: int, hidden: Tensor) -> Tensor:
        exact = hidden.to(torch.float32, copy=True)
        for edit in (edit for edit in row.edits if layer in edit.layers):
            span, age = spans[edit.positions], torch.arange(exact.shape[1]).to(exact)[:, None] - start
            if fades(edit):
                exact[0, span] = apply_share(edit, exact[0, span], layer, Fade.of(edit).share(age[span]))
            else:
                exact[0, span] = edit.apply(exact[0, span], layer)
        return exact.to(hidden.dtype)

    def hook(layer: int, _: object, __: object, output: Any) -> Any:
        return with_hidden(output, lm.width, partial(edited, layer))

    with evaluating(lm.model), ExitStack() as stack:
        for layer in row.edited_layers:
            stack.enter_context(lm.blocks[layer].register_forward_hook(partial(hook, layer)))
        tokens = torch.tensor([row.tokens], device=input_device(lm.model))
        return require_finite(lm.model(input_ids=tokens, use_cache=False).logits[0].float().cpu())


def mixed_edits(lm: "Runtime") -> list[tuple[Edit, ...]]:
    """Five rows' worth. Each is sized by the activation that it meets, and so suits any model."""
    first, middle, last = 0, lm.layers // 2, lm.layers - 1
    vectors = torch.randn(4, lm.width, generator=torch.Generator().manual_seed(0))
    push = Add([middle], vectors[0], 0.6)
    return [
        (),
        (push,),
        (Add(sorted({first, middle}), vectors[1], -0.4, positions="prompt"),),
        (Add([last], vectors[2], 0.6, positions="generated"), push),
        (
            Rotate([middle], vectors[3], 0.6, "generated", half_life=2),
            ProjectOut([first], vectors[1], first=2),
        ),
    ]


class Trial:
    """Ragged rows under mixed edits, fed fixed tokens so that one near tie cannot part two paths."""

    def __init__(self, lm: "Runtime", steps: int = 5, longest: int = 14) -> None:
        self.lm, self.steps = lm, steps
        text = lm.encode(_TEXT * math.ceil((longest + steps + 8) / 32), chat=False)
        other = [text[0], *text[8:]]
        starts = zip((text, text, text, other, text), (3, 9, 9, 6, longest), mixed_edits(lm), strict=True)
        self.rows = [Row(tuple(ids[: length + steps - 1]), length, edits) for ids, length, edits in starts]

    @cached_property
    def expected(self) -> list[Tensor]:
        return [uncached_logits(self.lm, row)[row.prompt_length - 1 :].clone() for row in self.rows]

    def difference(self, lm: "Runtime") -> float:
        """The worst row's typical distance from the expected logits, as a share of their spread."""
        backend, every = lm.backend(), list(range(len(self.rows)))
        # The second batch has tables alone and the third has others, which a recorded graph must take up.
        many = [every * (_ROWS_ON_CUDA // len(every)), [0, 1, 3], [1, 3, 0]]
        with torch.no_grad():
            found = self._read(backend, every) + self._read(backend, [0, 1, 2])  # which spare the last block
            for batch in many if getattr(backend, "records_graphs", False) else [every]:
                for group in _groups(backend, batch, self._prompts, self.steps):
                    found += self._decode(backend, group)
        backend.release()
        return max(_distance(logits, self.expected[row][: len(logits)]) for row, logits in found)

    def fault(self, lm: "Runtime") -> str | None:
        """What is wrong with the path that `lm` takes, if anything."""
        _ = self.expected  # if the model itself fails, no path is to blame
        try:
            with incidents.listening(lambda _: None):  # they recur, and are reported, in real work
                return self.verdict(self.difference(lm))
        except Exception as error:  # a shortcut can fail in any way, and the next path may not
            return failure(error)

    def verdict(self, difference: float) -> str | None:
        if difference <= tolerance(self.lm):
            return None
        return (
            f"disagrees with the uncached loop (logits differ by {difference:.2g} of their spread, "
            f"and rounding explains {tolerance(self.lm)})"
        )

    @property
    def _prompts(self) -> list[Row]:
        return [replace(row, tokens=row.tokens[: row.prompt_length]) for row in self.rows]

    def _read(self, backend: Backend, batch: list[int]) -> list[tuple[int, Tensor]]:
        found: list[tuple[int, Tensor]] = []
        for group in _groups(backend, batch, self.rows, 0):
            rows = [self.rows[index] for index in group]
            wanted = [
                (i, row.prompt_length - 1 + at) for i, row in enumerate(rows) for at in range(self.steps)
            ]
            logits, lines = backend.read(Trace(rows), np.array(wanted))
            found += zip(group, logits.float().cpu()[lines].split(self.steps), strict=True)
        return found

    def _decode(self, backend: Backend, batch: list[int]) -> list[tuple[int, Tensor]]:
        prompts = self._prompts
        logits, decoder = backend.start(Trace([prompts[row] for row in batch]), self.steps)
        following = torch.tensor([self.rows[row].tokens[self.rows[row].prompt_length :] for row in batch])
        seen: list[list[Tensor]] = [[] for _ in batch]
        for step in range(self.steps):
            for line, values in zip(decoder.active, logits.to("cpu", torch.float32, copy=True), strict=True):
                seen[line].append(values)
            if step == 1 and len(batch) > 3:  # rows leave from the front, so that others must move
                leaving = 1 if len(batch) < _ROWS_ON_CUDA else len(batch) // 2
                decoder.drop(decoder.active < leaving, steps_left=1000)
            if step + 1 < self.steps:
                logits, _ = decoder.step(following[decoder.active, step].to(logits.device))
        return [(row, torch.stack(lines)) for row, lines in zip(batch, seen, strict=True)]


def examine(lm: "Runtime") -> str | None:
    """Why `lm` must leave the fast path that it is on, by how it is built and then by what it gives."""
    try:
        check_structure(unwrapped(lm.model), tolerance(lm))
        fault = Trial(lm).fault(lm)
    except Unsound as reason:
        return str(reason)
    except Exception as error:  # an unknown architecture can fail in any way
        return f"its examination for the fast path {failure(error)}"
    return fault and f"the fast path {fault}"


def vetted(lm: Model) -> Model:
    """`lm`, or a copy of it on the first slower path that agrees with the uncached loop."""
    if lm.path == "fast" and needs_examination(lm.model.config):  # so it has passed the trial
        return lm
    trial = Trial(lm)
    while fault := trial.fault(lm):
        if lm.path == "uncached":
            raise UserError(
                f"{lm.name} cannot be run in batches: even with no cache, the "
                f"engine {fault}. Try dtype float32, and see `steergauge check`."
            )
        lm = lm.slowed(fault)
    return lm


def failure(error: Exception) -> str:
    return f"fails ({type(error).__name__}: {str(error).strip().partition(chr(10))[0][:200]})"


def _groups(backend: Backend, batch: Sequence[int], rows: Sequence[Row], steps: int) -> list[list[int]]:
    groups: dict[int, list[int]] = {}
    for index in batch:
        groups.setdefault(backend.group(rows[index], steps), []).append(index)
    return list(groups.values())


def _distance(found: Tensor, expected: Tensor) -> float:
    """The median over tokens, since rounding alone can send a single one to another expert."""
    if not found.isfinite().all():
        return math.inf
    distances = (found - expected).std(dim=-1) / expected.std(dim=-1).clamp_min(1e-30)
    return float(distances.sort().values[len(distances) // 2])
