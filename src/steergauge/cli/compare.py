"""`steergauge compare`: a paired interval for anyone's per-example results."""

import json
import logging
import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from steergauge.errors import UserError

logger = logging.getLogger(__name__)


def compare(
    file: Annotated[Path, typer.Argument(help="A table with condition, split, prompt_id and the metric.")],
    a: Annotated[str, typer.Option("--a", help="The condition to subtract from.")],
    b: Annotated[str, typer.Option("--b", help="The condition to subtract.")],
    metric: Annotated[str, typer.Option(help="The column to compare: numbers, or true and false.")],
    cluster: Annotated[
        list[str] | None,
        typer.Option(
            help="The column whose rows are resampled together. Repeat to combine. [default: prompt_id]"
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Of the resampling.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Give the mean of a − b over paired rows, with a 95% bootstrap interval.

    Rows pair by split, which is optional, and prompt_id; an unpaired or duplicate row is an error. The JSON
    has difference, low and high (null with one cluster), n (pairs with both values), missing, clusters,
    differing (clusters that favour one side) and warnings.
    """
    from steergauge.data.pairs import read_pairs
    from steergauge.stats.bootstrap import paired_difference
    from steergauge.stats.doubts import interval_doubts

    pairs = read_pairs(file, a, b, metric, cluster or ["prompt_id"])
    result = paired_difference(pairs.a, pairs.b, pairs.clusters, seed=seed)
    if not result.n:
        raise UserError(f"{file} has no pair with `{metric}` under both conditions. Fill the column in.")
    warnings = interval_doubts(result, pairs.a, pairs.b, pairs.clusters)
    if result.missing:
        warnings.insert(0, f"Left out for lack of a value: {result.missing} of {len(pairs.a)} pairs.")
    for warning in warnings:
        logger.warning(warning)
    if as_json:
        numbers = {key: value if math.isfinite(value) else None for key, value in asdict(result).items()}
        typer.echo(json.dumps({**numbers, "warnings": warnings}))
    else:
        interval = (
            "no interval" if math.isnan(result.low) else f"95% interval [{result.low:.4g}, {result.high:.4g}]"
        )
        typer.echo(
            f"{metric}, {a} − {b}: difference {result.difference:+.4g}, {interval}, "
            f"n = {result.n} pairs in {result.clusters} clusters"
        )
