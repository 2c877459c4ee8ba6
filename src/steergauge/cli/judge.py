"""`steergauge judge`: one verdict for each row of anyone's replies."""

import json
import logging
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    import pandas as pd

    from steergauge.judges.protocol import Judge, Verdict

logger = logging.getLogger(__name__)

_ROWS_A_STEP = 500
_THINKING = re.compile(r"\A(?:.*</think>|\s*<think>.*)", re.DOTALL)


def judge(
    file: Annotated[Path, typer.Argument(help="A table with the column response.")],
    name: Annotated[
        str,
        typer.Option(
            "--judge", help="refusal, coherence, uptake (needs column prompt) or gsm8k (needs answer)."
        ),
    ],
    labels: Annotated[str | None, typer.Option(help="A column of labels to measure agreement with.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a threshold of the judge.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line a row.")] = False,
) -> None:
    """Judge each row of a file: true, false, or null where the judge has no verdict."""
    from steergauge.data.cells import read_truths
    from steergauge.data.tables import column_name, read_table
    from steergauge.judges.catalog import columns_read, get_judge, label_words

    chosen = get_judge(name, settings or ())
    table = read_table(file, required=[*columns_read(name), *filter(None, [labels])])
    truths = read_truths(file, table[column_name(labels)], label_words(name)) if labels else None
    verdicts = _judge_rows(chosen, table)
    for row, verdict in zip(table.index, verdicts, strict=True):
        typer.echo(_line(row, verdict, as_json))
    values = [verdict.value for verdict in verdicts]
    logger.info("%s: %d true, %d false, %d missing", name, *map(values.count, (True, False, None)))
    if truths is not None:
        typer.echo(_agreement_table(values, truths, table), err=True)


def _judge_rows(chosen: "Judge[Verdict]", table: "pd.DataFrame") -> list["Verdict"]:
    from steergauge.judges.protocol import Exchange
    from steergauge.progress import progress

    exchanges = [
        Exchange(row.get("prompt", ""), _THINKING.sub("", row["response"]), row.get("answer"))
        for row in table.to_dict("records")
    ]
    if empty := sum(not exchange.response.strip() for exchange in exchanges):
        logger.warning("Responses that are empty, or all thinking: %d of %d.", empty, len(exchanges))
    verdicts: list[Verdict] = []
    with progress("Judging", len(exchanges)) as advance:
        for start in range(0, len(exchanges), _ROWS_A_STEP):
            step = exchanges[start : start + _ROWS_A_STEP]
            verdicts += chosen.judge(step)
            advance(len(step))
    return verdicts


def _line(row: int, verdict: "Verdict", as_json: bool) -> str:
    fields = {"row": row, "verdict": verdict.value} | (
        {} if verdict.score is None else {"score": verdict.score}
    )
    return json.dumps(fields) if as_json else "\t".join(map(json.dumps, fields.values()))


def _agreement_table(
    verdicts: Sequence[bool | None], labels: Sequence[bool | None], table: "pd.DataFrame"
) -> str:
    import pandas as pd

    from steergauge.stats.agreement import agreement

    # Replies to one prompt tend to be right or wrong together.
    prompts = pd.factorize(table["prompt"])[0] if "prompt" in table else None
    found = agreement(verdicts, labels, prompts)
    rate = f"{found.rate:.1%}" if found.n else "undefined"
    kappa = "undefined" if math.isnan(found.kappa) else f"{found.kappa:.3f}"
    interval = "" if math.isnan(found.low) else f" (95% interval {found.low:.3f} to {found.high:.3f})"
    return (
        f"{'':13}{'label true':>12}{'label false':>13}\n"
        f"verdict true {found.both:>12}{found.first_only:>13}\n"
        f"verdict false{found.second_only:>12}{found.neither:>13}\n"
        f"Agreement {rate} on {found.n} rows ({found.missing} left out). Cohen's kappa {kappa}{interval}."
    )
