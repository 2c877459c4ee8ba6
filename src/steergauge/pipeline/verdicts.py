"""What judges return, as tables."""

from collections.abc import Sequence

import pandas as pd

from steergauge.judges.protocol import Rating, Verdict

RATINGS = ["concept_score", "fluency_score", "instruction_score"]
VERDICT_COLUMNS = {"verdict": "boolean", "reason": "string", "tokens": "int64"}


def verdict_table(verdicts: Sequence[Verdict]) -> pd.DataFrame:
    rows = [(each.value, each.reason, each.tokens) for each in verdicts]
    return pd.DataFrame(rows, columns=list(VERDICT_COLUMNS)).astype(VERDICT_COLUMNS)


def rating_table(ratings: Sequence[Rating]) -> pd.DataFrame:
    """The columns of `examples` that a judge fills. An instance is listed once an output."""
    table = pd.DataFrame(
        [(r.concept, r.fluency, r.instruction) for r in ratings], columns=RATINGS, dtype=float
    )
    named = [None if r.entities is None else {e.name: e.category for e in r.entities} for r in ratings]
    table["instances"] = pd.Series([None if n is None else list(n) for n in named], dtype=object)
    table["categories"] = pd.Series([None if n is None else list(n.values()) for n in named], dtype=object)
    table["reason"] = pd.Series([r.reason for r in ratings], dtype=object)
    table["tokens"] = pd.Series([r.tokens for r in ratings], dtype="int64")
    return table
