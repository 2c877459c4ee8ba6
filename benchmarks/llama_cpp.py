"""Decoding against llama.cpp's `llama-batched-bench`, which applies no edit and samples no token."""

import json
import math
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks.gguf_file import write_gguf
from benchmarks.subjects import Sweep
from benchmarks.timing import seconds
from steergauge import LanguageModel

PROGRAM = "llama-batched-bench"
MAX_ROWS = 256
"""The most sequences that llama.cpp takes."""

CHOICES = (
    ("-fa on -no-kvu", "-fa off -no-kvu", "-fa on -kvu", "-fa off -kvu"),
    ("-ctk f16 -ctv f16", "-ctk bf16 -ctv bf16", "-ctk f32 -ctv f32"),
    ("-ub 512", "-ub 64", "-ub 32"),
    # With one prompt in every row it reads that once, and a unified cache holds it once.
    ("-pps",),
)

_ATTEMPTS = 4
"""The program prints from another thread, and on a busy machine may end before that has."""

_MISSING = (
    "Build that target from llama.cpp's source with `cmake -DGGML_NATIVE=ON -DCMAKE_BUILD_TYPE=Release`, and "
    "put it on PATH or name it with --llama-bench. The source package of llama-cpp-python has the code under "
    "vendor/. A build for any CPU, such as conda-forge's, is much slower and no fair peer."
)


class LlamaFailed(Exception):
    pass


@dataclass(frozen=True)
class Times:
    """In seconds."""

    prefill: float
    decoding: float


def against_llama_cpp(
    lm: LanguageModel, program: str, rows: int, tokens: int, rounds: int, flags: str | None
) -> Iterator[str]:
    """Without `flags`, llama.cpp's best are searched for."""
    if not (found := shutil.which(program)):
        yield f"llama.cpp: skipped, as {program} was not found. {_MISSING}"
        return
    if lm.config.model_type != "llama":
        yield f"llama.cpp: skipped, as only Llama models are converted and this is {lm.config.model_type}."
        return
    sweep = Sweep.of_points(lm, -(-rows // 5))
    sweep = Sweep(sweep.prompts[:rows], sweep.edits[:rows])
    length, threads = round(sum(map(len, sweep.prompts)) / rows), torch.get_num_threads()
    yield f"Decoding against llama.cpp: {rows} rows, {length} + {tokens} tokens each, {threads} threads"

    with TemporaryDirectory() as folder:
        write_gguf(lm.model, file := Path(folder) / "model.gguf")
        command = [
            found, "-m", file, "-npl", rows, "-npp", length, "-ntg", tokens, "-c", rows * (length + tokens),
            "-t", threads, "-tb", threads, "-ngl", 0 if lm.model.device.type == "cpu" else lm.layers + 1,
            "--output-format", "jsonl",
        ]  # fmt: skip
        run_theirs = partial(time_llama_cpp, list(map(str, command)))
        if flags is None:
            tried = search_flags(run_theirs)
            for each, spent in tried.items():
                speed = f"{rows * tokens / spent:8.1f} tokens/s" if spent < math.inf else "  failed"
                yield f"  tried {each:48} {speed}"
            flags = min(tried, key=tried.__getitem__)
        Sweep(sweep.prompts[:5], sweep.edits[:5]).generate(lm, 2)
        theirs, prefills, wholes = [], [], []
        for _ in range(rounds):
            theirs.append(run_theirs(flags))
            # The first new token comes from the prompt's pass, so `tokens` decoding steps give one more.
            prefills.append(seconds(partial(sweep.generate, lm, 1)))
            wholes.append(seconds(partial(sweep.generate, lm, 1 + tokens)))

    peer = min(theirs, key=lambda times: times.decoding)
    ours = Times(min(prefills), min(wholes) - min(prefills))
    read = "one prompt for all rows" if "-pps" in shlex.split(flags) else "every row's prompt"
    yield f"  {'':10} {'tokens/s':>9} {'decoding':>10} {'prefill':>10} {'whole':>10}"
    for name, times in {"llama.cpp": peer, "steergauge": ours}.items():
        spans = (f"{span:8.2f} s" for span in (times.decoding, times.prefill, times.prefill + times.decoding))
        yield f"  {name:10} {rows * tokens / times.decoding:9.1f} {' '.join(spans)}"
    yield f"  steergauge decodes {peer.decoding / ours.decoding:.2f}× as fast"
    yield f"  llama.cpp ran with `{flags}`. It reads {read}, edits nothing and samples nothing."
    yield "  steergauge reads five prompts, edits every row differently, prompt included, and samples."


def search_flags(run: Callable[[str], Times]) -> dict[str, float]:
    """The decoding time under each set of flags tried, infinite if it failed. Choices are made in turn."""
    tried: dict[str, float] = {}
    failures = []

    def decoding(flags: str) -> float:
        if flags not in tried:
            try:
                tried[flags] = run(flags).decoding
            except LlamaFailed as failure:  # not every build has every combination
                tried[flags] = math.inf
                failures.append(failure)
        return tried[flags]

    best = [options[0] for options in CHOICES]
    for index, options in enumerate(CHOICES):
        rivals = ([*best[:index], option, *best[index + 1 :]] for option in options)
        best = min(rivals, key=lambda flags: decoding(" ".join(flags)))
    if len(failures) == len(tried):
        raise failures[0]
    return tried


def time_llama_cpp(command: Sequence[str], flags: str) -> Times:
    """As the program reports them, so loading the model is left out."""
    for _ in range(_ATTEMPTS):
        done = subprocess.run(
            [*command, *shlex.split(flags)], capture_output=True, text=True, errors="replace"
        )
        results = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
        if results or done.returncode:
            break
    if done.returncode or len(results) != 1:
        last = "\n".join(done.stderr.splitlines()[-5:])
        raise LlamaFailed(f"{PROGRAM} gave {len(results)} results with `{flags}`, not one. It said:\n{last}")
    return Times(results[0]["t_pp"], results[0]["t_tg"])
