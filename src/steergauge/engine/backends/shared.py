"""The fast path: computes once whatever the rows of a batch have in common."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from torch import Tensor

from steergauge.engine.backends.attention import Rule, TreeAttention, take
from steergauge.engine.backends.decoding import COLUMNS_AHEAD, Buffers, CachedDecoder, Lines
from steergauge.engine.backends.fast_model import Rotation, make_fast_model, run_fast_model
from steergauge.engine.backends.graphs import GraphDecoder, Graphs
from steergauge.engine.backends.recurrence import Recurrent, Tokens, TreeRecurrence
from steergauge.engine.backends.tree import INPUT, Tree, grow_trees
from steergauge.engine.loading.architecture import computed_only_at, decoder_blocks, logits_only_at
from steergauge.engine.steering.edits import TabularEdit
from steergauge.engine.steering.fading import fades
from steergauge.engine.steering.rows import Row, lengths
from steergauge.engine.steering.trace import Decoder, Trace

_UNREAD = "self_attn.q_proj", "self_attn.o_proj", "mlp"


class SharedBackend:
    def __init__(self, model: Any, cuda_graphs: bool = True) -> None:
        self.cuda_graphs = cuda_graphs
        self.failures: list[str] = []
        self.fast = make_fast_model(model)
        self.last: Any = decoder_blocks(self.fast)[-1]
        self.device = model.device
        self.graphs: Graphs | None = None

    @property
    def records_graphs(self) -> bool:
        return self.device.type == "cuda"

    def group(self, row: Row, new_tokens: int) -> int:
        return 0

    def read(
        self, trace: Trace, wanted: np.ndarray, buffers: Buffers | None = None, into: Lines = slice(None)
    ) -> tuple[Tensor, np.ndarray]:
        current = TreePass(trace, self.device, buffers, into)
        first, last = current.trees[INPUT], current.trees[max(current.trees)]
        slots, lines = np.unique(last.layout.slots[wanted[:, 0], wanted[:, 1]], return_inverse=True)
        chosen = current.tensor(slots)
        with ExitStack() as stack:
            stack.enter_context(logits_only_at(self.fast, chosen))
            # Other tokens owe the last block only their keys and values.
            if self.last.layer not in trace.layers:
                parts = dict(self.last.block.named_modules())
                for module in (parts[name] for name in _UNREAD if name in parts):
                    stack.enter_context(computed_only_at(module, chosen))
            logits = run_fast_model(
                self.fast, current.tensor(first.token), current.tensor(first.position), current
            )
        return logits, lines

    def start(self, trace: Trace, new_tokens: int, waiting: Sequence[Row] = ()) -> tuple[Tensor, Decoder]:
        rows = [*trace.rows, *waiting]
        count, longest = len(trace.rows), int(lengths(rows).max())
        length = longest + new_tokens - 1
        decoder: CachedDecoder
        if self.records_graphs and self.cuda_graphs:
            decoder = GraphDecoder(self.fast, rows, self._graphs_for(count, length))
        else:
            buffers = Buffers(count, min(length, longest + COLUMNS_AHEAD), self.device)
            decoder = CachedDecoder(self.fast, rows, buffers, length)
        logits = self._read_prompts(trace, decoder.buffers, slice(None))
        if self.graphs is not None and not self.graphs.small:
            self.release()  # the decoder holds them for as long as it lives
        return logits, decoder

    def refills(self, rows: Sequence[Row]) -> bool:
        """A CUDA graph takes up new rows only if their edits are lines of its tables."""
        edits = (edit for row in rows for edit in row.edits)
        in_tables = all(isinstance(edit, TabularEdit) and not fades(edit) for edit in edits)
        return in_tables or not (self.records_graphs and self.cuda_graphs)

    def refill(self, decoder: Any, lines: np.ndarray, rows: np.ndarray, trace: Trace) -> Tensor:
        """Put waiting rows, whose prompts `trace` has, in those lines. Returns their first logits."""
        decoder.replace(lines, rows)
        return self._read_prompts(trace, decoder.buffers, torch.as_tensor(lines, device=self.device))

    def _read_prompts(self, trace: Trace, buffers: Buffers, into: Lines) -> Tensor:
        ends = np.column_stack([np.arange(len(trace.rows)), lengths(trace.rows) - 1])
        logits, lines = self.read(trace, ends, buffers, into)
        return take(logits, torch.as_tensor(lines, device=self.device))

    def _graphs_for(self, rows: int, length: int) -> Graphs:
        # Reused only at exactly the same shape, so that rounding never depends on an earlier batch.
        length += -length % 32
        if self.graphs is None or self.graphs.buffers.shape != (rows, length):
            self.release()
            self.graphs = Graphs(Buffers(rows, length, self.device), self.failures)
        return self.graphs

    def release(self) -> None:
        self.graphs = None


class TreePass:
    """A pass over the nodes of a prefix tree, which grows more of them as edits part the rows."""

    def __init__(self, trace: Trace, device: torch.device, buffers: Buffers | None, into: Lines) -> None:
        self.trace = trace
        self.device = device
        self.buffers, self.into = buffers, into
        self.trees = grow_trees(trace.rows)
        self._enter(self.trees[INPUT])

    def _enter(self, tree: Tree) -> None:
        self.tree = tree
        self.attention = TreeAttention(tree, self.device)
        self.recurrence: TreeRecurrence | None = None
        self.inputs = self.tensor(tree.within(self.trees[INPUT]))
        self.slots = self.tensor(tree.layout.slots)

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def rotation(self, rotation: Rotation) -> Rotation:
        if self.tree is self.trees[INPUT]:
            return rotation
        cos, sin = rotation
        return cos.index_select(1, self.inputs), sin.index_select(1, self.inputs)

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, rule: Rule) -> Tensor:
        if self.buffers is not None:
            self.buffers.fill(layer, take(key, self.slots), take(value, self.slots), self.into)
        return self.attention(query, key, value, rule)

    def recur(self, layer: int, module: Recurrent, tokens: Tokens) -> Tensor:
        self.recurrence = self.recurrence or TreeRecurrence(
            self.tree, self.device, to_go_on=bool(self.buffers)
        )
        read, state = self.recurrence(module, tokens)
        if self.buffers and state:
            self.buffers.fill_state(layer, state, self.into)
        return read

    def visit(self, layer: int, hidden: Tensor) -> Tensor:
        if finer := self.trees.get(layer):
            hidden = take(hidden, self.tensor(finer.within(self.tree)))
            self._enter(finer)
        return self.trace.visit(layer, hidden, self.tree.layout)
