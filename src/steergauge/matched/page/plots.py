"""The matched page's figures."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from steergauge.report.figures import COLOURS, GREY, panel, series

_RATE_LIMITS = (-0.04, 1.04)
_INCHES_A_ROW = 0.24


def curves(
    lines: Mapping[str, pd.DataFrame],
    order: Sequence[str],
    axis_labels: Mapping[str, str],
    unsteered: float,
    floor: float,
) -> Figure:
    """Two summary columns, named with their labels by `axis_labels`, against each other.

    `order` gives a line the same colour in every figure. A point under the coherence `floor` is hollow.
    """
    x, y = axis_labels
    drawn = {name: known for name, rows in lines.items() if len(known := rows.dropna(subset=[x, y]))}
    with panel(height=3 + 0.2 * math.ceil((len(drawn) + 1) / 2)) as (figure, axes):
        axes.axhline(unsteered, color=GREY, linestyle=":", label="unsteered")
        for name, rows in drawn.items():
            style, broken = series(order.index(name)), rows[rows["coherence_rate"] < floor]
            axes.plot(rows[x], rows[y], label=name, markersize=5, linewidth=1.2, **style)
            axes.plot(broken[x], broken[y], linestyle="", markersize=7, markerfacecolor="white", **style)
        axes.set(xlabel=axis_labels[x], ylabel=axis_labels[y], ylim=_RATE_LIMITS)
        figure.legend(loc="outside lower center", ncols=2)
    return figure


def forest(rows: pd.DataFrame, order: Sequence[str], label: str) -> Figure:
    """Differences with their intervals, one a row, coloured by baseline."""
    baselines = rows["baseline"].unique()
    height = 0.9 + _INCHES_A_ROW * len(rows) + 0.2 * math.ceil(len(baselines) / 2)
    with panel(height=height) as (figure, axes):
        placed = rows.assign(place=np.arange(len(rows)))
        axes.axvline(0, color="black", linewidth=0.8)
        for baseline, own in placed.groupby("baseline", sort=False):
            errors = _errors(own, "difference", ["low", "high"])
            style = series(order.index(str(baseline)))
            axes.errorbar(own["difference"], own["place"], xerr=errors, linestyle="", label=baseline, **style)
        several = rows["edit"].nunique() > 1
        _name_rows(axes, rows["edit"] + " " + rows["point"] if several else rows["point"])
        axes.set_xlabel(label)
        figure.legend(loc="outside lower center", ncols=2)
    return figure


def judges(lines: Mapping[str, pd.DataFrame], order: Sequence[str], first: str, second: str) -> Figure:
    with panel(height=3.2 + 0.2 * math.ceil(len(lines) / 2)) as (figure, axes):
        axes.plot([0, 1], [0, 1], color=GREY, linestyle=":")
        for name, rows in lines.items():
            style = series(order.index(name))
            axes.plot(rows["target_rate"], rows["target_rate_second"], linestyle="", label=name, **style)
        axes.set(
            xlabel=f"target rate by {first}", ylabel=f"by {second}", xlim=_RATE_LIMITS, ylim=_RATE_LIMITS
        )
        figure.legend(loc="outside lower center", ncols=2)
    return figure


def layers(rows: pd.DataFrame) -> Figure:
    with panel(height=3) as (figure, axes):
        for index, (method, own) in enumerate(rows.groupby("method")):
            errors = _errors(own, "target_rate", ["target_rate_low", "target_rate_high"])
            axes.errorbar(own["layer"].astype(int), own["target_rate"], errors, label=method, **series(index))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(xlabel="layer", ylabel="target rate", ylim=_RATE_LIMITS)
        figure.legend(loc="outside lower center", ncols=2)
    return figure


def bars(names: pd.Series, values: Mapping[str, pd.Series], label: str, *, shares: bool = False) -> Figure:
    """A row for each name, with a bar for each of `values`."""
    thickness = 0.8 / len(values)
    with panel(height=1.3 + 0.17 * len(names) * (len(values) + 0.6)) as (figure, axes):
        for index, (name, lengths) in enumerate(values.items()):
            places = np.arange(len(names)) + thickness * (index - (len(values) - 1) / 2)
            drawn = axes.barh(places, lengths, thickness, color=COLOURS[index], label=name)
            axes.bar_label(drawn, fmt="{:.2f}", padding=2, fontsize=8)
        _name_rows(axes, names)
        axes.axvline(0, color="black", linewidth=0.8)
        axes.use_sticky_edges = False
        axes.margins(x=0.18)
        axes.set_xlabel(label)
        if shares:
            axes.set(xlim=(0, 1.14), xticks=[0, 0.5, 1])
        if len(values) > 1:
            figure.legend(loc="outside lower center", ncols=len(values))
    return figure


def _name_rows(axes: Axes, names: pd.Series) -> None:
    axes.set_yticks(range(len(names)), names.tolist())
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.grid(axis="y", visible=False)


def _errors(rows: pd.DataFrame, middle: str, bounds: list[str]) -> np.ndarray:
    return np.abs(rows[bounds].to_numpy().T - rows[middle].to_numpy())
