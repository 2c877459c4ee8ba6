"""Figures of a score against perturbation, layer and number of outputs."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from steergauge.report.figures import COLOURS, panel, series

_MAPS_A_ROW = 2
_LABELLED_SQUARES = 6


def against_perturbation(rows: pd.DataFrame, column: str, name: str, title: str, order: list[str]) -> Figure:
    methods = rows["method"].unique()
    with panel(height=_height(len(methods))) as (figure, axes):
        for method in methods:
            style = series(order.index(method))
            own = rows[rows["method"] == method].sort_values("perturbation")
            errors = np.abs(own[[f"{column}_low", f"{column}_high"]].to_numpy().T - own[column].to_numpy())
            axes.errorbar(own["perturbation"], own[column], errors, elinewidth=0.7, label=method, **style)
        axes.set(title=title, xlabel="measured perturbation", ylabel=name)
        figure.legend(loc="outside lower center", ncols=2)
    return figure


def accumulation(rows: pd.DataFrame, title: str, order: list[str]) -> Figure:
    methods = rows.groupby("method")["instances"].max().nlargest(len(COLOURS)).index
    with panel(height=_height(len(methods))) as (figure, axes):
        for method in methods:
            style = series(order.index(method))
            own = rows[rows["method"] == method].sort_values("outputs")
            axes.plot(own["outputs"], own["instances"], markersize=4, label=method, **style)
        axes.set(title=title, xlabel="outputs", ylabel="different instances")
        axes.set_xlim(left=0)
        axes.set_ylim(bottom=0)
        figure.legend(loc="outside lower center", ncols=2)
    return figure


def layer_maps(rows: pd.DataFrame, title: str) -> Figure:
    """One map a method, all on one scale."""
    methods = rows["method"].unique()
    across = min(len(methods), _MAPS_A_ROW)
    lines = math.ceil(len(methods) / across)
    with panel(height=0.9 + lines * (0.9 + 0.24 * rows["layer"].nunique())) as (figure, whole):
        whole.remove()
        figure.suptitle(title, x=0.01, horizontalalignment="left", fontsize=11)
        top = max(0.1, rows["maxbench"].max())
        for index, method in enumerate(methods):
            axes = figure.add_subplot(lines, across, index + 1)
            scores = rows[rows["method"] == method].pivot(index="layer", columns="alpha", values="maxbench")
            _heat(axes, scores, top, labelled=scores.shape[1] * across <= 2 * _LABELLED_SQUARES)
            axes.set_title(method, fontsize=9)
        figure.colorbar(axes.collections[0], ax=figure.axes, location="bottom", label="maxbench", aspect=40)
    return figure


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


def _height(methods: int) -> float:
    return 3.1 + 0.2 * math.ceil(methods / 2)
