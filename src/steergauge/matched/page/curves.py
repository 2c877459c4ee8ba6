"""Which conditions make a line, and the figures of one measure against another."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from steergauge.matched.analysis import injection
from steergauge.matched.analysis.best import collapsed, frontier
from steergauge.matched.analysis.results import Results
from steergauge.matched.page.wording import (
    comparable_tasks,
    cost_label,
    judged,
    scored,
    unjudged,
    with_series,
)
from steergauge.matched.run import UTILITY
from steergauge.report.figures import GREY
from steergauge.report.parts import Figure
from steergauge.report.plots import SHARE, bounded, curves

_LABELS = {"target_rate": "target rate", "coherence_rate": "coherence", "preference": "change in preference"}


def compared(results: Results, direction: str) -> pd.DataFrame:
    """One direction's summary rows, without the diagnostics: unsteered first, each method by cost."""
    rows = results.summary.query("direction == @direction and role not in ['layer-scan', 'single-feature']")
    methods = dict.fromkeys([*rows.query("role == 'unsteered'")["method"], *rows["method"]])
    places = rows["method"].map({method: place for place, method in enumerate(methods)})
    return rows.assign(place=places).sort_values(["place", results.facts.cost], kind="stable")


def lines(results: Results, direction: str) -> dict[str, pd.DataFrame]:
    if direction == "injection" and (swept := injection.curves(results.summary)):
        return swept
    tested = with_series(compared(results, direction)).query("role != 'unsteered' and n > 0")
    return {str(name): rows for name, rows in tested.groupby(results.comparing.line, sort=False)}


def against_cost(results: Results, direction: str, column: str) -> Figure:
    """In KL wherever something has no perturbation, so that every intervention is in the picture."""
    facts, named, rows = results.facts, lines(results, direction), compared(results, direction)
    cost = facts.cost if all(facts.traits(name).is_edit for name in rows["method"]) else "kl"
    label = _LABELS.get(column, f"score on {column.removeprefix(UTILITY)}")
    unsteered = rows.query("role == 'unsteered'")[column].iloc[0]
    marked = facts.by_level and column in ("target_rate", "preference")
    best = frontier(rows, facts, cost, column) if marked else rows.head(0)
    axis: dict[str, Any] = {} if column == "preference" else {"ylim": SHARE}
    if results.comparing.error_bars:
        named = {name: bounded(own, column) for name, own in named.items()}
    if cost == "kl":
        axis |= _log_axis(rows.loc[(rows["n"] > 0) & (rows["kl"] > 0), "kl"])

    def under(axes: Axes) -> None:
        axes.axhline(unsteered, color=GREY, linestyle=":", label="unsteered")
        if len(best):
            ring: dict[str, Any] = {"marker": "o", "ms": 13, "mfc": "none", "lw": 4, "alpha": 0.45}
            axes.plot(best[cost], best[column], color=GREY, drawstyle="steps-post", label="frontier", **ring)

    figure = curves(
        {name: own.assign(hollow=collapsed(own, facts)) for name, own in named.items()},
        cost,
        column,
        under=under,
        xlabel="KL from the unsteered model (nats a token)" if cost == "kl" else cost,
        ylabel=label,
        **axis,
    )
    caption = f"{label[0].upper()}{label[1:]} against {cost_label(cost)}."
    if len(best):
        caption += " A ringed point does more than any cheaper one, which is no test of the gap."
    if facts.primary_judge:
        caption += f" Hollow points are under {facts.coherent_floor:.0%} coherent."
    captions = {"target_rate": judged(facts, caption)} | dict.fromkeys(
        ["coherence_rate", "preference"], unjudged(caption)
    )
    return Figure(figure, captions.get(column, scored(caption)))


def _log_axis(values: pd.Series) -> dict[str, Any]:
    """Round ticks, from the last one below the values to the first one above."""
    low, high = (values.min() / 1.1, values.max() * 1.1) if len(values) else (0.1, 1.0)
    steps = (1, 2, 5) if high < 100 * low else (1,)
    ticks = np.array([step * 10.0**power for power in range(-12, 5) for step in steps])
    ticks = ticks[max(ticks.searchsorted(low) - 1, 0) : ticks.searchsorted(high) + 1]
    return {"xscale": "log", "xticks": ticks, "xticklabels": [f"{tick:g}" for tick in ticks]}


def utility_figures(results: Results, direction: str) -> list[Figure]:
    edited = compared(results, direction).query("role != 'unsteered'")
    columns = [UTILITY + task for task in comparable_tasks(results)]
    return [against_cost(results, direction, c) for c in columns if edited[c].notna().any()]
