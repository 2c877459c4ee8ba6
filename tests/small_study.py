"""A recovery study that a tiny model finishes in a second or two."""

STUDY = """\
model: {model}
dtype: float32
judge: "{judge}:rate"
concepts: [days]
methods: [pca, diffmean-r1, unsteered]
layer: 2
ranks: 2
alphas: [0.2, 0.5]
splits: 2
per_concept: {{days: {{split_kinds: value}}}}
check_contexts: 8
max_new_tokens: 6
batch_size: 4
validation: {{prompts: [Hi.], samples: 4}}
test: {{prompts: [Go on., And then], samples: 3}}
"""

# A tiny model names no day, so the ratings are drawn from the bytes of its text: any changed output shows.
JUDGE = """\
import contextlib, os, signal, zlib
from pathlib import Path

def rate(prompt, response, concept):
    if prompt == "Go on.":
        with contextlib.suppress(FileNotFoundError):
            (trap := Path({trap!r})).rename(trap.with_name("sprung"))
            os.kill(os.getpid(), signal.SIGKILL)
    bits = zlib.crc32(response.encode())
    day = ["Monday", "Tuesday", "Friday"][bits % 3]
    return dict(concept=bits % 3, fluency=1 + bits % 2, instruction=bits % 5 % 3, entities=[day])
"""


def write_study(folder, model):
    """The process that judges a test output dies, once, if there is a file `trap` in `folder`."""
    (folder / "judge.py").write_text(JUDGE.format(trap=str(folder / "trap")))
    (folder / "study.yaml").write_text(STUDY.format(model=model, judge=folder / "judge.py"))
    return folder / "study.yaml"


def units(run):
    return {path: path.stat().st_mtime_ns for path in run.glob("private/units/*/[!.]*")}


def results(run):
    return [(run / name).read_bytes() for name in ("summary.csv", "examples.parquet", "conditions.parquet")]
