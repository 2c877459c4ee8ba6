"""The recovery page's figures."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from steergauge.recovery.page.wording import label
from steergauge.recovery.schema import SCORES
from steergauge.report.figures import COLOURS, GREY
from steergauge.report.parts import Drawing
from steergauge.report.plots import bounded, curves, dots, multiples

_LABELLED_CENTROIDS = _LABELLED_SQUARES = 12


def ranking(rows: pd.DataFrame, title: str) -> Drawing:
    return dots(
        bounded(rows, "maxbench"), "method", "maxbench", title=title, xlabel="maxbench, with its 95% interval"
    )


def components(rows: pd.DataFrame, title: str) -> Drawing:
    scores = rows.set_index("method")[SCORES[:4]].rename(columns=label).melt(ignore_index=False).reset_index()
    return dots(scores, "method", "value", "variable", title=title, xlim=(-0.06, 2.06))


def by_method(rows: pd.DataFrame, x: str, y: str, order: list[str], **axis: object) -> Drawing:
    lines = dict(iter(bounded(rows, y).sort_values(x, kind="stable").groupby("method", sort=False)))
    return curves(lines, x, y, order, None, "-", **{"xlabel": x, "ylabel": y} | axis)


def by_rank(rows: pd.DataFrame, title: str, order: list[str]) -> Drawing:
    places, methods = rows["method"].factorize()
    ticks, apart = sorted(rows["rank"].unique()), 2 ** (0.4 * (places - places.mean()) / len(methods))
    axis = dict(title=title, xscale="log", xticks=ticks, xticklabels=ticks)
    return by_method(rows.assign(rank=rows["rank"] * apart), "rank", "maxbench", order, **axis)


def accumulation(rows: pd.DataFrame, title: str, order: list[str]) -> Drawing:
    most = rows["method"].isin(rows.groupby("method")["instances"].max().nlargest(len(COLOURS)).index)
    return by_method(rows[most], "outputs", "instances", order, title=title, ylabel="different instances")


def strengths(rows: pd.DataFrame, title: str) -> Drawing:
    top = max(0.1, 1.05 * rows["maxbench_high"].max())

    def draw(axes: Axes, own: pd.DataFrame) -> None:
        for _, curve in own.groupby("split"):
            alpha, chosen = curve["alpha"], curve.loc[curve["chosen"], "alpha"].item()
            band = curve["maxbench_low"], curve["maxbench_high"]
            axes.fill_between(alpha, *band, color=COLOURS[0], alpha=0.2 / own["split"].nunique(), linewidth=0)
            axes.plot(alpha, curve["maxbench"], color=COLOURS[0])
            axes.axvline(chosen, color=COLOURS[0], linewidth=0.8)
            axes.plot(
                alpha, curve[["fluency_score", "concept_score"]] * top / 2, "--", color=GREY, linewidth=0.8
            )
        tried = own.loc[own["n"] > 0, "alpha"]
        axes.plot(tried, np.zeros(len(tried)), "|", color="black", markeredgewidth=0.5)
        chosen = own.loc[own["chosen"], "alpha"]
        axes.set(
            xlim=(0, min(1.02, 2.5 * chosen.max())),
            ylim=(0, top),
            xlabel=f"α (chosen: {chosen.median():.3g})",
        )

    return multiples(rows, draw, title, min(rows["method"].nunique(), 2), 2.0)


def geometries(rows: pd.DataFrame, title: str) -> Drawing:
    """Each at its own scale; the centroids show what that is."""
    return multiples(rows, _picture, title, 3, 1.7)


def _picture(axes: Axes, points: pd.DataFrame) -> None:
    centroids = points[points["role"] != "sample"]
    few = len(centroids) <= _LABELLED_CENTROIDS
    styles: dict[str, dict] = {
        "fitted": {"marker": "o", "color": COLOURS[0], "markersize": 4 if few else 1.5},
        "held-out": {"marker": "s", "color": GREY, "markersize": 4.5 if few else 2.5, "fillstyle": "none"},
        "sample": {"marker": "x", "color": COLOURS[1], "markersize": 3},
    }
    for role, style in styles.items():
        own = points[points["role"] == role]
        axes.plot(own["x"], own["y"], linestyle="", markeredgewidth=0.7, **style)
    for point in centroids.to_dict("records") if few else ():
        place = (point["x"], point["y"])
        axes.annotate(point["label"][:3], place, (2, 2), textcoords="offset points", fontsize=7)
    axes.margins(0.15)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color="#cccccc")


def layer_maps(rows: pd.DataFrame, title: str) -> Drawing:
    """One map a method, all on one scale."""
    across, top = min(rows["method"].nunique(), 2), max(0.1, rows["maxbench"].max())

    def draw(axes: Axes, own: pd.DataFrame) -> None:
        scores = own.pivot(index="layer", columns="alpha", values="maxbench")
        _heat(axes, scores, top, labelled=scores.shape[1] * across <= _LABELLED_SQUARES)

    return multiples(rows, draw, title, across, 0.9 + 0.24 * rows["layer"].nunique(), "maxbench")


def _heat(axes: Axes, scores: pd.DataFrame, top: float, labelled: bool) -> None:
    axes.grid(False)
    axes.pcolormesh(scores.to_numpy(), cmap="cividis", vmin=0, vmax=top)
    axes.set_xticks(np.arange(scores.shape[1]) + 0.5, [f"{alpha:g}" for alpha in scores.columns], fontsize=8)
    axes.set_yticks(np.arange(len(scores)) + 0.5, list(map(str, scores.index)), fontsize=8)
    axes.tick_params("x", labelrotation=0 if labelled else 90)
    axes.set(xlabel="α", ylabel="layer")
    for (y, x), value in np.ndenumerate(scores.to_numpy()) if labelled else ():
        if not math.isnan(value):
            colour = "black" if value > 0.6 * top else "white"
            axes.text(x + 0.5, y + 0.5, f"{value:.2f}", ha="center", va="center", fontsize=7, color=colour)
