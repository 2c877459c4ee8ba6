"""The few kinds of figure that every page draws."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from steergauge.report.figures import COLOURS, GREY, panel, series
from steergauge.report.parts import drawn_later

SHARE = (-0.04, 1.04)
"""Limits for an axis of rates."""


@drawn_later
def curves(
    lines: Mapping[Any, pd.DataFrame],
    x: str,
    y: str,
    order: Sequence[str] = (),
    under: Callable[[Axes], object] | None = None,
    linestyle: str = "-",
    **axis: Any,
) -> Figure:
    """`y` against `x`, with intervals where the rows have `low` and `high`. A `hollow` row is drawn so.

    `order` gives a line the same colour in every figure, and `under` draws first.
    """
    drawn = {name: known for name, rows in lines.items() if len(known := rows.dropna(subset=[x, y]))}
    with panel(height=3.1 + 0.2 * math.ceil(len(drawn) / 2)) as (figure, axes):
        if under:
            under(axes)
        for name, rows in drawn.items():
            style = series([*(order or lines)].index(name))
            points = rows[[x, y]].to_numpy(dtype=float)
            axes.errorbar(
                points[:, 0],
                points[:, 1],
                _errors(rows, y),
                ls=linestyle,
                ms=5,
                elinewidth=0.7,
                label=name,
                **style,
            )
            if "hollow" in rows:
                axes.plot(*points[rows["hollow"]].T, ls="", ms=7, mfc="white", zorder=3, **style)
        axes.set(**axis)
        axes.minorticks_off()
        if drawn:
            figure.legend(loc="outside lower center", ncols=2)
    return figure


@drawn_later
def dots(
    rows: pd.DataFrame, name: str, value: str, by: str = "", order: Sequence[str] = (), **axis: Any
) -> Figure:
    """A line for each `name`, with its `value` between `low` and `high`: one for each value of `by`."""
    places, names = rows[name].factorize()
    members, labels = rows[by].factorize() if by else (np.zeros(len(rows)), pd.Index([""]))
    height = 1.1 + len(names) * (0.15 + 0.09 * len(labels)) + 0.1 * len(labels)
    with panel(height=height) as (figure, axes):
        for index, label in enumerate(labels):
            own = rows[members == index]
            heights = places[members == index] + 0.7 * (index - (len(labels) - 1) / 2) / len(labels)
            style = series([*(order or labels)].index(label))
            axes.errorbar(own[value], heights, xerr=_errors(own, value), linestyle="", markersize=5, **style)
        _name_lines(axes, names, **axis)
        if by:
            # Named here, because matplotlib leaves out a series whose own label starts with an underscore.
            handles: list[Any] = axes.containers
            figure.legend(handles, list(labels), loc="outside lower center", ncols=2)
    return figure


@drawn_later
def bars(names: pd.Series, values: Mapping[str, pd.Series], label: str, *, shares: bool = False) -> Figure:
    """A row for each name, with a bar for each of `values`."""
    thickness = 0.8 / len(values)
    with panel(height=1.3 + 0.17 * len(names) * (len(values) + 0.6)) as (figure, axes):
        for index, (name, lengths) in enumerate(values.items()):
            places = np.arange(len(names)) + thickness * (index - (len(values) - 1) / 2)
            drawn = axes.barh(places, lengths, thickness, color=COLOURS[index], label=name)
            axes.bar_label(drawn, fmt="{:.2f}", padding=2, fontsize=8)
        axes.use_sticky_edges = False
        axes.margins(x=0.18)
        _name_lines(axes, names, xlabel=label, **dict(xlim=(0, 1.14), xticks=[0, 0.5, 1]) if shares else {})
        if len(values) > 1:
            figure.legend(loc="outside lower center", ncols=len(values))
    return figure


@drawn_later
def multiples(
    rows: pd.DataFrame,
    draw: Callable[[Axes, pd.DataFrame], None],
    title: str,
    across: int,
    inches: float,
    scale: str = "",
) -> Figure:
    """A small picture for each method, so many `inches` high. `scale` labels a colour bar for them all."""
    methods = rows.groupby("method", sort=False)
    down = math.ceil(len(methods) / across)
    with panel(height=0.4 + 0.5 * bool(scale) + inches * down) as (figure, axes):
        axes.remove()
        figure.suptitle(title, x=0.01, horizontalalignment="left", fontsize=11)
        for index, (method, own) in enumerate(methods, 1):
            draw(axes := figure.add_subplot(down, across, index), own)
            axes.set_title(str(method), fontsize=9)
        if scale:
            figure.colorbar(axes.collections[0], ax=figure.axes, location="bottom", label=scale, aspect=40)
    return figure


def bounded(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """With the interval of `column`, if it has one, as `low` and `high`."""
    return rows.assign(**{side: rows.get(f"{column}_{side}", np.nan) for side in ("low", "high")})


def _name_lines(axes: Axes, names: pd.Series | pd.Index, **axis: Any) -> None:
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_yticks(range(len(names)), list(names))
    axes.grid(axis="y", visible=False)
    axes.set(ylim=(len(names) - 0.5, -0.5), **axis)


def _errors(rows: pd.DataFrame, middle: str) -> np.ndarray | None:
    if "low" not in rows:
        return None
    return np.abs(rows[["low", "high"]].to_numpy(dtype=float).T - rows[middle].to_numpy(dtype=float))
