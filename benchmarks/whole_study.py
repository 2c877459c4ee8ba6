"""A whole study against a plain script. Each is a new process with nothing stored, timed as a whole."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from benchmarks.plain_study import Task
from benchmarks.timing import seconds
from steergauge import open_run
from steergauge.recovery.analysis.response import FIRST_STRENGTHS
from steergauge.recovery.design import Design
from steergauge.recovery.settings import Study
from steergauge.stats.dose_response import STRENGTHS, nearest_steps

_CONCEPT, _SPLIT_KIND, _RANK = "animals", "entity", 16


def study_settings(model: str, dtype: str, splits: int, validation: int, test: int) -> dict[str, Any]:
    """PCA as the demo runs it."""
    return {
        "kind": "recovery", "model": model, "dtype": dtype, "concepts": [_CONCEPT], "methods": ["pca"],
        "per_concept": {_CONCEPT: {"split_kinds": _SPLIT_KIND}}, "ranks": _RANK, "alphas": "auto",
        "splits": splits, "tuning": "pooled", "max_new_tokens": 28, "temperature": 0.7, "check_contexts": 200,
        "validation": {"prompts": validation, "samples": 1}, "test": {"prompts": test, "samples": 1},
    }  # fmt: skip


def task_of(design: Design, batch_size: int) -> Task:
    study, model = design.study, design.model
    return Task(
        model.source, model.dtype, model.device, _CONCEPT, _SPLIT_KIND, study.splits, design.layers[0], _RANK,
        list(map(str, design.validation_prompts)), list(map(str, design.test_prompts)), study.max_new_tokens,
        study.temperature, STRENGTHS.tolist(), nearest_steps(FIRST_STRENGTHS).tolist(), batch_size,
    )  # fmt: skip


def whole_study(settings: dict[str, Any], batch_size: int) -> Iterator[str]:
    task = task_of(Design.of(Study.model_validate(settings)), batch_size)
    at_each, tested = task.splits * len(task.validation), task.splits * len(task.test)
    yield (
        f"A whole study of {settings['model']} in {task.dtype}: pca on {task.concept} at layer {task.layer}, "
        f"{task.splits} splits, {len(task.validation)} validation and {len(task.test)} test prompts, "
        f"{task.max_new_tokens} new tokens, the embedded judge"
    )
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "study.yaml").write_text(yaml.safe_dump(settings))
        (folder / "task.json").write_text(json.dumps(asdict(task)))
        ours = _process(folder / "ours", "steergauge", "run", folder / "study.yaml", "--out", folder / "run")
        run = open_run(folder / "run")
        own, conditions = run.summary.iloc[0], run.stored("conditions")
        own_tuning = len(run.stored("examples")) - tested
        theirs = _process(
            folder / "theirs", "benchmarks.plain_study", folder / "task.json", folder / "out.json"
        )
        plain = json.loads((folder / "out.json").read_text())

    own_alpha = conditions.loc[conditions["phase"] == "test", "alpha"].iloc[0]
    sides = {
        "plain script": (theirs, len(plain["grid"]) * at_each, plain["alpha"], plain["scores"]),
        "steergauge": (ours, own_tuning, own_alpha, own),
    }
    yield "                    time  validation outputs  test outputs  an output      α  axbench  maxbench"
    for side, (spent, tuning, alpha, scores) in sides.items():
        yield (
            f"  {side:12} {spent:7.1f} s  {tuning:18,}  {tested:12,}  {spent / (tuning + tested):7.3f} s  "
            f"{alpha:5.3f}  {scores['axbench']:7.3f}  {scores['maxbench']:8.3f}"
        )
    yield f"  steergauge is {theirs / ours:.2f}× as fast"
    yield f"  Its 95% interval for maxbench is {own['maxbench_low']:.3f} to {own['maxbench_high']:.3f}."
    yield (
        f"  Both choose α in steps of 4%, of which a flat grid would have {len(task.strengths)}. The script "
        f"tries {len(task.coarse)}, and then halves the gaps beside the best, with {at_each} outputs at each "
        f"of {len(plain['grid'])} values: {', '.join(map(str, plain['grid']))}."
    )
    coarse = theirs - plain["refining"]
    yield f"  Less that refining, the script took {coarse:.1f} s: {coarse / ours:.2f}× steergauge's time."
    stages = ", ".join(f"{stage} {spent:.1f} s" for stage, spent in plain["seconds"].items())
    yield f"  The script, in batches of up to {batch_size}: {stages}."
    yield "  Both times hold imports and loading. Only steergauge's holds a data check, intervals and a page."


def _process(cache: Path, module: str, *arguments: object) -> float:
    command = [sys.executable, "-m", module, *map(str, arguments)]
    environment = os.environ | {"STEERGAUGE_CACHE": str(cache)}
    try:
        return seconds(
            partial(subprocess.run, command, env=environment, check=True, capture_output=True, text=True)
        )
    except subprocess.CalledProcessError as error:
        error.add_note(error.stderr[-4000:])
        raise
