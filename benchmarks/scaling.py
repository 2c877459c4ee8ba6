"""Time and peak memory with ten times the rows."""

import multiprocessing
import resource
import sys
from collections.abc import Iterator
from functools import partial

import torch

from benchmarks.subjects import Sweep, load_subject
from benchmarks.timing import seconds


def scaling(name: str, dtype: str) -> Iterator[str]:
    # A GPU's batch holds up to 1,024 rows, and memory levels off only once a batch is full.
    points = 200 if torch.cuda.is_available() else 30
    # A process's peak memory never falls, so each size gets its own.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        few, many = pool.map(partial(_measure, name, dtype), [points, 10 * points], chunksize=1)
    yield "Ten times the rows"
    yield f"  {few[0]:6,} rows  {few[1]:7.2f} s  {few[2] / 1e9:6.2f} GB"
    yield (
        f"  {many[0]:6,} rows  {many[1]:7.2f} s  {many[2] / 1e9:6.2f} GB  "
        f"{many[1] / few[1]:.1f}× the time, {many[2] / few[2]:.2f}× the memory"
    )


def _measure(name: str, dtype: str, points: int) -> tuple[int, float, int]:
    lm = load_subject(name, dtype)
    Sweep.of_points(lm, 1).generate(lm)
    sweep = Sweep.of_points(lm, points)
    elapsed = seconds(partial(sweep.generate, lm))
    if lm.model.device.type == "cuda":
        return len(sweep.prompts), elapsed, torch.cuda.max_memory_allocated()
    unit = 1 if sys.platform == "darwin" else 1024
    return len(sweep.prompts), elapsed, unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
