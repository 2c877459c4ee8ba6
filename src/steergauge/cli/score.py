"""`steergauge score`: the recovery scores of anyone's generations."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from steergauge.cli.judge import Changes, account_for
from steergauge.importing import importing


@importing()
def score(
    file: Annotated[Path, typer.Argument(help="A table with the columns prompt (or messages) and response.")],
    concept: Annotated[
        str,
        typer.Option(help="What the responses should show: a name such as days, or a table of instances."),
    ],
    name: Annotated[str, typer.Option("--judge", help="embedded, rubric or file.py:function.")] = "embedded",
    changes: Changes = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score a file of generations as one condition of a recovery study."""
    from steergauge.data.concepts import load_concept
    from steergauge.judges.catalog import rating_judge
    from steergauge.judges.options import parse_judge
    from steergauge.judges.rows import exchanges_of, judge_rows, read_replies, require_available
    from steergauge.pipeline.verdicts import rating_table
    from steergauge.recovery.analysis.scores import score_outputs
    from steergauge.recovery.schema import ConceptFacts

    settings, target = parse_judge(name, changes or ()), load_concept(concept)
    exchanges = exchanges_of(file, read_replies(file))
    judge = rating_judge(settings, target)
    require_available([judge])

    ratings = judge_rows([judge] * len(exchanges), exchanges)
    account_for(settings, judge.name, ratings)
    scores = asdict(score_outputs(rating_table(ratings), ConceptFacts.of(target)))
    result = {name: None if math.isnan(value) else value for name, value in scores.items()}
    typer.echo(_format(result | {"judge": judge.name}, as_json))


def _format(result: dict[str, object], as_json: bool) -> str:
    if as_json:
        return json.dumps(result)
    shown = {name: f"{value:.3f}" if isinstance(value, float) else value for name, value in result.items()}
    return "\n".join(f"{name:<18} {'–' if value is None else value}" for name, value in shown.items())
