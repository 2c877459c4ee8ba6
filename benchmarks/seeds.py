"""Does the demo survive a rerun? `python -m benchmarks.seeds runs/seeds`, which can be resumed.

Seeds are ten apart, because a study's splits are consecutive and neighbouring seeds would share most.
"""

import logging
from itertools import combinations
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer

from steergauge import run_study

METHODS = ["pca", "offset-only", "isotropic"]


def agreement(rows: pd.DataFrame) -> dict[str, float]:
    """Two scores agree if they differ by less than the root of their summed squared half-widths."""
    halves = (rows["maxbench_high"] - rows["maxbench_low"]) / 2
    pairs = combinations(zip(rows["maxbench"], halves, strict=True), 2)
    agreeing = [abs(a - b) < np.hypot(a_half, b_half) for (a, a_half), (b, b_half) in pairs]
    found = rows["maxbench"].agg(["count", "mean", "std", "min", "max"]).to_dict()
    return found | {
        "half-width": halves.mean(),
        "pairs agreeing": np.mean(agreeing),
        "in tier 1": (rows["tier"] == 1).sum(),
    }


def main(
    out: Path,
    seed: Annotated[list[int] | None, typer.Option(help="By default 0, 10, … 90.")] = None,
    dtype: str = "float32",
) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    for each in seed or range(0, 100, 10):
        if not (table := out / f"{dtype}-{each}.csv").exists():
            run = run_study("recovery-demo", out / f"{dtype}-{each}", methods=METHODS, seed=each, dtype=dtype)
            run.summary.to_csv(table, index=False)
    summaries = pd.concat(map(pd.read_csv, sorted(out.glob(f"{dtype}-*.csv"))))
    print(
        pd.DataFrame({name: agreement(rows) for name, rows in summaries.groupby("method")})
        .T.round(3)
        .to_string()
    )


if __name__ == "__main__":
    typer.run(main)
