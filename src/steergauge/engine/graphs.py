"""Decoding on CUDA: a step is recorded as a graph once, then replayed without the host's help."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from steergauge.engine.decoding import Buffers, CachedDecoder, StepPass
from steergauge.engine.editing import Selected
from steergauge.engine.edits import Terms
from steergauge.engine.rows import Row
from steergauge.engine.trace import StepEditor

_STEPS_WORTH_RECORDING = 32
"""Shrinking a batch means a new recording, which pays only if this many steps are left."""


@dataclass(frozen=True, eq=False)
class Recording:
    graph: torch.cuda.CUDAGraph
    editor: StepEditor
    """Holds the tables that the graph reads."""
    outputs: tuple[Tensor, Tensor]


class Graphs:
    """Static buffers, and the last step recorded on them at each batch size."""

    def __init__(self, buffers: Buffers) -> None:
        self.buffers = buffers
        self.recordings: dict[int, Recording] = {}

    @property
    def small(self) -> bool:
        """Whether the buffers may stay allocated for the next batch."""
        total = torch.cuda.get_device_properties(self.buffers.line.device).total_memory
        return 10 * sum(stored.nbytes for stored in self.buffers.layers.values()) < total


class GraphDecoder(CachedDecoder):
    def __init__(self, fast: Any, rows: Sequence[Row], graphs: Graphs) -> None:
        self.graphs = graphs
        super().__init__(fast, rows, graphs.buffers)

    def _activate(self, active: np.ndarray) -> None:
        super()._activate(active)
        steps = [step for steps in self.editor.steps.values() for step in steps]
        others = [step.edit for step in steps if isinstance(step, Selected)]
        self.capturable = all(getattr(edit, "capturable", False) for edit in others)
        self.recording = self.graphs.recordings.get(len(active))
        if self.recording is not None and not _refill(self.recording.editor, self.editor):
            self.recording = None
            del self.graphs.recordings[len(active)]

    def _forward(self) -> tuple[Tensor, Tensor]:
        with torch.cuda.device(self.buffers.line.device):
            if self.recording is not None:
                self.recording.graph.replay()
                return self.recording.outputs
            return self._run_and_record() if self.capturable else self._run()

    def _run(self) -> tuple[Tensor, Tensor]:
        return StepPass(self.buffers, len(self.active), self.buffers.shape[1], self.editor).run(self.fast)

    def _run_and_record(self) -> tuple[Tensor, Tensor]:
        stream = _side_stream(torch.cuda.current_device())
        stream.wait_stream(torch.cuda.current_stream())
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.stream(stream):
            outputs = self._run()  # the real step, which also does the set-up that cannot be recorded
            stream.synchronize()
            # Not `torch.cuda.graph`, which empties the allocator's cache and costs more than a short batch.
            graph.capture_begin()
            try:
                recorded = self._run()
            finally:
                graph.capture_end()
        self.recording = self.graphs.recordings[len(self.active)] = Recording(graph, self.editor, recorded)
        return outputs

    def drop(self, finished: np.ndarray, steps_left: int) -> None:
        size = len(self.active)
        while size > 16 and (~finished).sum() <= size // 2:
            size //= 2
        if size < len(self.active) and steps_left >= _STEPS_WORTH_RECORDING:
            self._shrink(finished, size)


@functools.cache
def _side_stream(device: int) -> torch.cuda.Stream:
    """One for good, since cuBLAS keeps a workspace for every stream that it has seen."""
    return torch.cuda.Stream(device)


def _refill(recorded: StepEditor, wanted: StepEditor) -> bool:
    """Put new edits into a recording's tables, if both are tables alone and at the same layers."""
    old, new = (
        [(layer, step) for layer, steps in editor.steps.items() for step in steps]
        for editor in (recorded, wanted)
    )
    tables = [step for _, step in old + new if isinstance(step, Terms)]
    if len(tables) < len(old + new) or [layer for layer, _ in old] != [layer for layer, _ in new]:
        return False
    for target, source in zip(tables[: len(old)], tables[len(old) :], strict=True):
        for column, values in zip(target, source, strict=True):
            column.copy_(values)
    return True
