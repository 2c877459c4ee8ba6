"""The one rule for the best of some conditions, which the page and `steergauge vector` share."""

import pandas as pd

from steergauge.matched.schema import Facts


def collapsed(rows: pd.DataFrame, facts: Facts) -> pd.Series:
    """False where no text was generated."""
    return rows.reindex(columns=["coherence_rate"])["coherence_rate"] < facts.coherent_floor


def ranked(rows: pd.DataFrame, facts: Facts, by: str | None = None) -> pd.DataFrame:
    """The tested summary rows by target rate, then by preference towards the goal, then by low cost.

    `by` names one of those to put first.
    """
    rows = rows[rows["n"] > 0]
    keys = rows.reindex(columns=["target_rate", "preference", facts.cost]) * [1, facts.sign, -1]
    return rows.loc[
        keys.sort_values(
            list(dict.fromkeys([*filter(None, [by]), *keys])), ascending=False, kind="stable"
        ).index
    ]


def best_row(rows: pd.DataFrame, facts: Facts) -> pd.Series | None:
    """None if all have collapsed, or were not reached."""
    kept = ranked(rows[~collapsed(rows, facts)], facts)
    return kept.iloc[0] if len(kept) else None
