"""`steergauge judge`: one verdict for each row of anyone's replies."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from steergauge.errors import UserError
from steergauge.importing import importing

if TYPE_CHECKING:
    from steergauge.judges.protocol import Rating, Verdict
    from steergauge.judges.settings import JudgeSettings

logger = logging.getLogger(__name__)

_JUDGES = (
    "refusal, coherence, readable, described, answers, uptake, gsm8k, gsm8k-boxed, rubric, llama-guard, "
    "harmbench "
    "or file.py:function; "
    "with a concept, embedded, rubric or a function. All but the first four read more columns. "
    "described needs --set description=TEXT, or a column description."
)
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A setting of the judge, such as model=NAME."),
]


@importing()
def judge(
    file: Annotated[Path, typer.Argument(help="A table with the column response, or else answer.")],
    name: Annotated[str, typer.Option("--judge", help=_JUDGES)],
    changes: Changes = None,
    concept: Annotated[str | None, typer.Option(help="Give 0-2 ratings for this concept or table.")] = None,
    concept_column: Annotated[str | None, typer.Option(help="A column with each row's concept.")] = None,
    labels: Annotated[str | None, typer.Option(help="A column of labels to measure agreement with.")] = None,
    against: Annotated[
        str | None,
        typer.Option(
            help="A second judge to measure agreement with: a name, or '{name: rubric, model: NAME}'."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line a row.")] = False,
) -> None:
    """Judge each row of a file: true, false, or null where the judge gave no judgement.

    With a concept, a line has the ratings concept, fluency and instruction, the entities named, verdict (the
    concept is there) and score (the ratings' harmonic mean). --labels my then reads any of my_concept,
    my_fluency, my_instruction and my_entities (names parted by semicolons, or a JSON list).

    A label means what the verdict does; refusal and uptake also take XSTest's, such as 3_partial_refusal.
    Agreement goes to stderr, with the first 50 rows that differ: Cohen's κ resampling prompts, quadratically
    weighted κ for ratings, and precision and recall for entities. Rows that either side lacks are left out.
    Where two built-in judges ask opposite questions, the second's verdicts are reversed.
    """
    if labels and against:
        raise UserError("Agreement is between two sides. Give --labels or --against, and not both.")
    if concept and concept_column:
        raise UserError("Give --concept or --concept-column, and not both.")
    if concept or concept_column:
        _rate(file, name, changes or (), concept, concept_column, labels, against, as_json)
    else:
        _decide(file, name, changes or (), labels, against, as_json)


def _decide(
    file: Path, name: str, changes: Sequence[str], labels: str | None, against: str | None, as_json: bool
) -> None:
    import pandas as pd

    from steergauge.data.cells import read_truths
    from steergauge.data.chats import PROMPT_COLUMNS
    from steergauge.data.tables import column_name
    from steergauge.judges import catalog
    from steergauge.judges.comparison import compare_verdicts
    from steergauge.judges.options import parse_judge
    from steergauge.judges.rows import (
        exchanges_of,
        judge_rows,
        judges_of_rows,
        read_replies,
        require_available,
    )

    has_thresholds = name in catalog.JUDGES
    chosen = [
        parse_judge(name, () if has_thresholds else changes),
        *map(parse_judge, filter(None, [against])),
    ]
    # Those that need no table are built first, so that a wrong name is not reported as a missing column.
    given = [changes if has_thresholds else (), ()]
    built = [
        None if "description" in catalog.columns_read(settings) else catalog.verdict_judge(settings, own)
        for settings, own in zip(chosen, given, strict=False)
    ]
    columns = [column for settings in chosen for column in catalog.columns_read(settings)]
    table = read_replies(file, [*(c for c in columns if c != "prompt"), *filter(None, [labels])])
    asked = "prompt" in columns or bool((labels or against) and set(PROMPT_COLUMNS) & set(table))
    exchanges = exchanges_of(file, table, with_prompts=asked)
    others = read_truths(file, table[column_name(labels)], catalog.label_words(chosen[0])) if labels else None
    panels = [
        [each] * len(table) if each else judges_of_rows(file, table, settings)
        for settings, each in zip(chosen, built, strict=True)
    ]
    require_available(judges := [panel[0] for panel in panels])

    results = [judge_rows(panel, exchanges) for panel in panels]
    values = [verdict.value for verdict in results[0]]
    if against:
        others = [verdict.value for verdict in results[1]]
        if {catalog.verdict_on_a_refusal(settings) for settings in chosen} == {True, False}:
            logger.info(
                "The two ask opposite questions, so the judgements of %s are reversed.", judges[1].name
            )
            others = [None if value is None else not value for value in others]
    side = "label" if labels else "other"
    scored = any(verdict.score is not None for verdict in results[0])
    for at, (row, verdict) in enumerate(zip(table.index, results[0], strict=True)):
        score = {"score": verdict.score} if scored else {}
        other = {} if others is None else {side: others[at]}
        _print({"row": row, "verdict": verdict.value} | score | other, verdict, as_json)
    logger.info("%s: %d true, %d false, %d missing", judges[0].name, *map(values.count, (True, False, None)))
    if others is not None:
        # Replies to one prompt tend to be right or wrong together.
        prompts = pd.factorize(pd.Series([str(each.prompt) for each in exchanges]))[0] if asked else None
        typer.echo(compare_verdicts(table.index, values, others, side, prompts), err=True)
    for settings, each, verdicts in zip(chosen, judges, results, strict=True):
        if settings.name not in catalog.JUDGES:  # those have no verdict only where the row lacks something
            account_for(settings, each.name, verdicts)


def _rate(
    file: Path,
    name: str,
    changes: Sequence[str],
    concept: str | None,
    column: str | None,
    labels: str | None,
    against: str | None,
    as_json: bool,
) -> None:
    from steergauge.data.concepts import load_concept
    from steergauge.data.tables import column_name
    from steergauge.judges.catalog import rating_judge
    from steergauge.judges.comparison import compare_ratings
    from steergauge.judges.options import parse_judge
    from steergauge.judges.rows import (
        exchanges_of,
        judge_rows,
        labelled_ratings,
        read_replies,
        require_available,
    )

    chosen = [parse_judge(name, changes), *map(parse_judge, filter(None, [against]))]
    table = read_replies(file, [*filter(None, [column])])
    exchanges = exchanges_of(file, table)
    names = table[column_name(column)].str.strip().tolist() if column else [str(concept)] * len(table)
    concepts = {each: load_concept(each) for each in dict.fromkeys(names)}
    others = labelled_ratings(file, table, labels, [concepts[each] for each in names]) if labels else None
    panels = [{each: rating_judge(settings, concepts[each]) for each in concepts} for settings in chosen]
    require_available([panel[names[0]] for panel in panels])

    results = [judge_rows([panel[each] for each in names], exchanges) for panel in panels]
    others, side = (results[1], "other") if against else (others, "label")
    for at, (row, rating) in enumerate(zip(table.index, results[0], strict=True)):
        other = {} if others is None else {side: _parts(others[at])}
        _print({"row": row} | _overall(rating) | _parts(rating) | other, rating, as_json)
    if others is not None:
        typer.echo(compare_ratings(table.index, results[0], others, side), err=True)
    for settings, panel, ratings in zip(chosen, panels, results, strict=True):
        account_for(settings, panel[names[0]].name, ratings)


def account_for(settings: "JudgeSettings", name: str, results: Sequence["Verdict | Rating"]) -> None:
    """Log what a server counted and what is missing, and raise if that is too much."""
    if tokens := sum(result.tokens for result in results):
        logger.info("%s: %s tokens", name, f"{tokens:,}")
    settings.check_failures(name, (result.reason for result in results))


def _overall(rating: "Rating") -> dict[str, Any]:
    from steergauge.stats.scores import harmonic_mean

    three = [rating.concept, rating.fluency, rating.instruction]
    return {
        "verdict": None if rating.concept is None else rating.concept > 0,
        "score": None if None in three else float(harmonic_mean(three)),  # type: ignore[arg-type]
    }


def _parts(rating: "Rating") -> dict[str, Any]:
    entities = None if rating.entities is None else [entity.name for entity in rating.entities]
    return dict(
        concept=rating.concept, fluency=rating.fluency, instruction=rating.instruction, entities=entities
    )


def _print(fields: dict[str, Any], result: "Verdict | Rating", as_json: bool) -> None:
    fields |= {"reason": result.reason} if result.failed else {}
    typer.echo(json.dumps(fields) if as_json else "\t".join(map(json.dumps, fields.values())))
