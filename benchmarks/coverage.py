"""How often the paired 95% interval holds the truth, on simulated tables: `python -m benchmarks.coverage`."""

import math
from collections.abc import Callable

import numpy as np
import typer

from steergauge.stats.bootstrap import paired_difference
from steergauge.stats.doubts import interval_doubts

Table = tuple[np.ndarray, np.ndarray, np.ndarray | None]
"""a, b and each row's cluster."""


def normal(rng: np.random.Generator, count: int) -> Table:
    return rng.normal(size=count), rng.normal(size=count), None


def binary(first: float, second: float) -> Callable[[np.random.Generator, int], Table]:
    return lambda rng, count: (rng.random(count) < first, rng.random(count) < second, None)


def recurring(rng: np.random.Generator, count: int) -> Table:
    """An edit helps some prompts and hurts others, and every prompt comes back in six splits."""
    ids = np.repeat(np.arange(count), 6)
    first, second = rng.beta(0.5, 0.5, count), rng.beta(0.3, 0.7, count)
    return rng.random(ids.size) < first[ids], rng.random(ids.size) < second[ids], ids


def scores(rng: np.random.Generator, count: int) -> Table:
    """Like a recovery score, which is 0 wherever one of its terms is."""
    a, b = (rng.random((2, count)) < [[0.4], [0.2]]) * rng.uniform(0.5, 2, (2, count))
    return a, b, None


def rare_gains(rng: np.random.Generator, count: int) -> Table:
    return (rng.random(count) < 0.5) * rng.exponential(size=count), np.zeros(count), None


def sized(sizes: Callable[[np.random.Generator, int], np.ndarray]) -> Callable[..., Table]:
    def draw(rng: np.random.Generator, count: int) -> Table:
        ids = np.repeat(np.arange(count), sizes(rng, count))
        return rng.normal(size=count)[ids] + rng.normal(size=ids.size), np.zeros(ids.size), ids

    return draw


def log_normal(sigma: float) -> Callable[[np.random.Generator, int], Table]:
    return lambda rng, count: (rng.lognormal(0, sigma, count), np.zeros(count), None)


KINDS = {
    "Normal": (normal, 0.0),
    "Binary, 50% against 30%": (binary(0.5, 0.3), 0.2),
    "Binary, 15% against 5%": (binary(0.15, 0.05), 0.1),
    "Binary, six splits a prompt": (recurring, 0.2),
    "Scores, 60% and 80% of them zero": (scores, 0.25),
    "Half zero, half exponential": (rare_gains, 0.5),
    "Clusters of 1 to 10 rows": (sized(lambda rng, count: rng.integers(1, 11, count)), 0.0),
    "One cluster of 30 rows, the rest of 2": (sized(lambda _, count: np.r_[30, [2] * (count - 1)]), 0.0),
    "Log-normal, σ = 1": (log_normal(1), math.exp(0.5)),
    "Log-normal, σ = 1.5": (log_normal(1.5), math.exp(1.125)),
}
"""How to draw a table, and the true mean difference."""


def coverage(kind: str, count: int, tables: int, resamples: int, seed: int = 0) -> tuple[float, float]:
    """The shares of tables whose interval holds the truth, and whose interval misses it with no warning."""
    (draw, truth), rng = KINDS[kind], np.random.default_rng([seed, count])
    held = silent = 0
    for index in range(tables):
        table = draw(rng, count)
        found = paired_difference(*table, resamples=resamples, seed=index)
        if found.low <= truth <= found.high:
            held += 1
        elif not interval_doubts(found, *table):
            silent += 1
    return held / tables, silent / tables


def main(tables: int = 2000, resamples: int = 1000, seed: int = 0) -> None:
    counts = (5, 6, 10, 20, 40)
    print(f"| Differences | {' | '.join(map(str, counts))} | Most missed with no warning |")
    print("|---" * (len(counts) + 2) + "|")
    for kind in KINDS:
        held, silent = zip(*(coverage(kind, count, tables, resamples, seed) for count in counts), strict=True)
        print(
            f"| {kind} | {' | '.join(f'{100 * share:.1f}' for share in [*held, max(silent)])} |", flush=True
        )


if __name__ == "__main__":
    typer.run(main)
