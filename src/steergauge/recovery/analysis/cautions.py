"""What a reader should know before believing a run's numbers, a sentence or two each."""

import pandas as pd

from steergauge.data.concepts import PASS_MARK
from steergauge.recovery.schema import CELL, reported

NEAR_ZERO = 0.01
"""An edit that moves activations by less than this share of their norm can hardly show an effect."""

_MEASURES = {"top5": "top-5", "continuation": "continuation"}


def weak_data(data_check: pd.DataFrame) -> list[str]:
    weak = [
        f"{row['concept']} gives {row[row['measure']]:.0%} {_MEASURES[row['measure']]} accuracy"
        for row in data_check[data_check["kind"] == "all"].to_dict("records")
        if row[row["measure"]] < PASS_MARK
    ]
    if not weak:
        return []
    return [
        f"The data check is below the {PASS_MARK:.0%} that MAxBench's data passes: {'; '.join(weak)}. The "
        "model often does not expect the instance, so a low score may be the data's fault."
    ]


def faint_edits(scored: pd.DataFrame) -> list[str]:
    conditions = reported(scored)
    faint = conditions[conditions["alpha"].notna() & (conditions["perturbation"] < NEAR_ZERO)]
    if faint.empty:
        return []
    return [
        f"The measured perturbation is near zero (under {NEAR_ZERO:.0%} of the activation's norm) for "
        f"{name_cells(faint)}. Raise `alphas`."
    ]


def missing_verdicts(scored: pd.DataFrame) -> list[str]:
    return [
        f"{missing:,} of {rows['n'].sum():,} {phase} outputs lack a verdict. They are left out of the "
        "scores that need it, and never counted as 0."
        for phase, rows in scored.groupby("phase", sort=False)
        if (missing := rows["missing"].sum())
    ]


def blind_choices(scored: pd.DataFrame) -> list[str]:
    """Methods that were tuned on outputs in which the judge never found the concept."""
    best = scored[scored["phase"] == "validation"].groupby(CELL, sort=False)["concept_score"].max()
    blind = best[best == 0].reset_index()
    if blind.empty:
        return []
    return [
        f"No validation output showed the concept for {name_cells(blind)}, so the gentlest setting was "
        "tested. Another layer or α might do better."
    ]


def name_cells(rows: pd.DataFrame) -> str:
    """Such as "pca, spline on days; pca on years"."""
    methods = rows.groupby("concept", sort=False)["method"].unique()
    return "; ".join(f"{', '.join(names)} on {concept}" for concept, names in methods.items())
