"""Which conditions make a line, and the figures of one measure against another."""

import pandas as pd

from steergauge.matched.analysis import injection
from steergauge.matched.analysis.results import Results
from steergauge.matched.page.wording import comparable_tasks, judged, scored, unjudged
from steergauge.matched.run import UTILITY
from steergauge.report.figures import GREY
from steergauge.report.parts import Figure
from steergauge.report.plots import SHARE, curves

_LABELS = {"target_rate": "target rate", "coherence_rate": "coherence"}


def compared(results: Results, direction: str) -> pd.DataFrame:
    """One direction's summary rows, without the diagnostics: unsteered first, each method by perturbation."""
    rows = results.summary.query("direction == @direction and role not in ['layer-scan', 'single-feature']")
    methods = dict.fromkeys([*rows.query("role == 'unsteered'")["method"], *rows["method"]])
    places = rows["method"].map({method: place for place, method in enumerate(methods)})
    return rows.assign(place=places).sort_values(["place", "perturbation"], kind="stable")


def lines(results: Results, direction: str) -> dict[str, pd.DataFrame]:
    if direction == "injection":
        return injection.curves(results.summary)
    edited = compared(results, direction).query("role != 'unsteered'")
    return {str(method): rows for method, rows in edited.groupby("method", sort=False)}


def against_perturbation(results: Results, direction: str, column: str) -> Figure:
    named, floor = lines(results, direction), results.facts.coherent_floor
    label = _LABELS.get(column, f"score on {column.removeprefix(UTILITY)}")
    unsteered = compared(results, direction).query("role == 'unsteered'")[column].iloc[0]
    figure = curves(
        {name: rows.assign(hollow=rows["coherence_rate"] < floor) for name, rows in named.items()},
        "perturbation",
        column,
        under=lambda axes: axes.axhline(unsteered, color=GREY, linestyle=":", label="unsteered"),
        xlabel="perturbation",
        ylabel=label,
        ylim=SHARE,
    )
    caption = (
        f"{label[0].upper()}{label[1:]} against perturbation. Hollow points are under {floor:.0%} coherent."
    )
    captions = {"target_rate": judged(results.facts, caption), "coherence_rate": unjudged(caption)}
    return Figure(figure, captions.get(column, scored(caption)))


def utility_figures(results: Results, direction: str) -> list[Figure]:
    edited = compared(results, direction).query("role != 'unsteered'")
    columns = [UTILITY + task for task in comparable_tasks(results)]
    return [against_perturbation(results, direction, c) for c in columns if edited[c].notna().any()]
