"""The recovery page's figures."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from steergauge.recovery.page.wording import label
from steergauge.recovery.schema import SCORE_RANGE, SCORES
from steergauge.report.figures import COLOURS, GREY, panel, series

_INCHES_A_METHOD = 0.24
_PICTURES_A_ROW = 3
_LABELLED_CENTROIDS = 12


def ranking(rows: pd.DataFrame, title: str) -> Figure:
    with panel(height=1.1 + _INCHES_A_METHOD * len(rows)) as (figure, axes):
        axes.errorbar(rows["maxbench"], range(len(rows)), xerr=_errors(rows), linestyle="", **series(0))
        _name_methods(axes, rows["method"], title)
        axes.set_xlabel("maxbench, with its 95% interval")
        axes.set_xlim(left=-0.03 * max(axes.get_xlim()[1], 0.1), right=max(axes.get_xlim()[1], 0.1))
    return figure


def components(rows: pd.DataFrame, title: str) -> Figure:
    with panel(height=1.2 + _INCHES_A_METHOD * len(rows)) as (figure, axes):
        for index, score in enumerate(SCORES[:4]):
            heights = np.arange(len(rows)) + 0.1 * (
                index - 1.5
            )  # so that equal scores do not hide each other
            axes.plot(rows[score], heights, linestyle="", markersize=5, label=label(score), **series(index))
        _name_methods(axes, rows["method"], title)
        axes.set_xlim(SCORE_RANGE[0] - 0.06, SCORE_RANGE[1] + 0.06)
        figure.legend(loc="outside lower center", ncols=4, columnspacing=0.8, handletextpad=0.1)
    return figure


def by_rank(rows: pd.DataFrame, title: str, order: list[str]) -> Figure:
    methods = rows["method"].unique()
    with panel(height=3.1 + 0.2 * math.ceil(len(methods) / 2)) as (figure, axes):
        for index, method in enumerate(methods):
            own = rows[rows["method"] == method]
            style = series(order.index(method))
            nudge = 2 ** (0.4 * (index - (len(methods) - 1) / 2) / len(methods))  # keeps intervals apart
            ranks = own["rank"].to_numpy(dtype=float) * nudge
            axes.errorbar(ranks, own["maxbench"], _errors(own), elinewidth=0.8, label=method, **style)
        axes.set_xscale("log", base=2)
        ticks = sorted(rows["rank"].unique())
        axes.set_xticks(ticks, list(map(str, ticks)))
        axes.minorticks_off()
        axes.set(title=title, xlabel="rank", ylabel="maxbench")
        figure.legend(loc="outside lower center", ncols=2)
    return figure


def geometries(rows: pd.DataFrame, title: str) -> Figure:
    """One small picture a method, each at its own scale; the centroids show what that is."""
    methods = rows["method"].unique()
    lines = math.ceil(len(methods) / _PICTURES_A_ROW)
    with panel(height=0.4 + 1.7 * lines) as (figure, whole):
        whole.remove()
        figure.suptitle(title, x=0.01, horizontalalignment="left", fontsize=11)
        for index, method in enumerate(methods):
            axes = figure.add_subplot(lines, _PICTURES_A_ROW, index + 1)
            _picture(axes, rows[rows["method"] == method])
            axes.set_title(method, fontsize=9)
    return figure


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


def _name_methods(axes: Axes, methods: pd.Series, title: str) -> None:
    axes.set_yticks(range(len(methods)), methods.tolist())
    axes.set_ylim(len(methods) - 0.5, -0.5)
    axes.set_title(title)


def _errors(rows: pd.DataFrame) -> np.ndarray:
    """Distances from each mean to its bounds; NaN, which draws nothing, where there is no interval."""
    return np.abs(rows[["maxbench_low", "maxbench_high"]].to_numpy().T - rows["maxbench"].to_numpy())
