"""`steergauge score`: the recovery scores of anyone's generations."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

_ROWS_A_STEP = 200


def score(
    file: Annotated[Path, typer.Argument(help="A table with the columns prompt and response.")],
    concept: Annotated[str, typer.Option(help="The concept that the responses should show, such as days.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score a file of generations as one condition of a recovery study."""
    from steergauge.data.concepts import load_concept
    from steergauge.data.tables import read_table

    target = load_concept(concept)
    table = read_table(file, required=["prompt", "response"])

    # Only now, so that a mistake is reported without waiting for torch to load.
    from steergauge.analysis.recovery.schema import ConceptFacts, rating_table
    from steergauge.analysis.recovery.scores import score_outputs
    from steergauge.engine.spec import ModelSpec
    from steergauge.judges.embedded import FLUENCY_MODEL, EmbeddedJudge
    from steergauge.judges.protocol import Exchange
    from steergauge.progress import progress

    judge = EmbeddedJudge(target, ModelSpec.resolve(FLUENCY_MODEL))
    exchanges = list(map(Exchange, table["prompt"], table["response"]))
    ratings = []
    with progress("Judging", len(exchanges)) as advance:
        for start in range(0, len(exchanges), _ROWS_A_STEP):
            step = exchanges[start : start + _ROWS_A_STEP]
            ratings += judge.judge(step)
            advance(len(step))
    scores = asdict(score_outputs(rating_table(ratings), ConceptFacts.of(target)))
    result = {name: None if math.isnan(value) else value for name, value in scores.items()}
    typer.echo(_format(result | {"judge": judge.name}, as_json))


def _format(result: dict[str, object], as_json: bool) -> str:
    if as_json:
        return json.dumps(result)
    shown = {name: f"{value:.3f}" if isinstance(value, float) else value for name, value in result.items()}
    return "\n".join(f"{name:<18} {'–' if value is None else value}" for name, value in shown.items())
