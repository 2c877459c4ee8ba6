"""Names and captions that several sections share."""

from collections.abc import Iterator

import pandas as pd

from steergauge.recovery.analysis.results import Results
from steergauge.recovery.schema import GROUP, SPLIT_KINDS
from steergauge.report.parts import Column

PLACE = (Column("concept"), Column("split_kind", "kind of split"))
DIFFERENCE = (
    Column("difference", "maxbench difference", "+.2f", ("low", "high")),
    Column("clear", "interval excludes 0"),
)


def groups(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """The rows of each concept and kind of split, with a title."""
    for (concept, kind), rows in table.groupby(GROUP, sort=False):
        yield f"{concept}, {SPLIT_KINDS[str(kind)]}" if kind else str(concept), rows


def method_order(table: pd.DataFrame) -> list[str]:
    """So that a method has one colour and marker in all the figures that are drawn from a table."""
    return list(table["method"].unique())


def label(score: str) -> str:
    return score.removesuffix("_score")


def with_interval(score: str) -> Column:
    return Column(score, label(score), interval=(f"{score}_low", f"{score}_high"))


def judged(results: Results, caption: str = "") -> str:
    """A caption that ends by naming the judge, as that of every table of verdicts does."""
    return f"{caption} Judge: {results.run.facts.judge}.".strip()


def intervals(results: Results) -> str:
    """Completes "Brackets are …"."""
    opening = "95% intervals that allow for other"
    if results.run.facts.over_prompts:
        return f"{opening} prompts, splits, samples and choices of strength, but not for another judge"
    return f"{opening} splits and samples. They hold for these prompts and this judge, not for others"


def paired_intervals(results: Results) -> str:
    return f"paired {intervals(results)}"
