"""Runs the engine's benchmarks: `python -m benchmarks --help`."""

from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import torch
import transformers
import typer

from benchmarks.generation import generation
from benchmarks.scaling import scaling
from benchmarks.scoring import scoring
from benchmarks.subjects import SHAPES, SMALL, load_subject
from steergauge.engine.hardware import describe_hardware

_MMLU_SAMPLE = Path(__file__).parents[2] / "shared" / "data" / "mmlu_test_sample.jsonl"


class Part(StrEnum):
    generation = "generation"
    scoring = "scoring"
    scaling = "scaling"


def main(
    parts: Annotated[list[Part] | None, typer.Argument(help="Default: all.")] = None,
    model: Annotated[
        list[str] | None, typer.Option(help=f"A hub id, a folder, or a random {' or '.join(SHAPES)}.")
    ] = None,
    dtype: str = "auto",
    rounds: Annotated[int, typer.Option(min=1, help="Each side's best of this many runs counts.")] = 3,
    mmlu: Annotated[
        Path | None, typer.Option(help="A file of MMLU questions, in place of the hub's.")
    ] = None,
) -> None:
    transformers.logging.disable_progress_bar()
    mmlu = mmlu or (_MMLU_SAMPLE if _MMLU_SAMPLE.is_file() else None)
    parts = parts or list(Part)
    for name in model or [SMALL, *(["gemma-3-1b"] if torch.cuda.is_available() else [])]:
        if Part.scaling in parts:  # first, while this process holds no model
            growth = list(scaling(name, dtype))
        lm = load_subject(name, dtype)
        print(f"{name}, {lm.model.dtype}, torch {torch.__version__}, transformers {transformers.__version__}")
        print(", ".join(f"{key}: {fact}" for key, fact in describe_hardware(str(lm.model.device)).items()))
        if Part.generation in parts:
            _show(generation(lm, rounds))
        if Part.scoring in parts and name not in SHAPES:  # those have no tokenizer
            _show(scoring(lm, rounds, mmlu))
        if Part.scaling in parts:
            _show(growth)
        del lm


def _show(lines: Iterable[str]) -> None:
    print("\n".join(["", *lines]), flush=True)


if __name__ == "__main__":
    typer.run(main)
