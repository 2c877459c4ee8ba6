"""The figure that sets several runs' values beside one another."""

from typing import Any

import numpy as np
import pandas as pd

from steergauge.report.figures import GREY, panel, series
from steergauge.report.parts import Figure


def dots(rows: pd.DataFrame, labels: list[str], title: str, axis: str, caption: str) -> Figure:
    """A row for each `name`, with each run's `value` between its `low` and `high`."""
    places, names = rows["name"].factorize()
    height = 1.1 + len(names) * (0.2 + 0.11 * len(labels)) + 0.2 * len(labels)
    with panel(height=height) as (figure, axes):
        axes.axvline(0, color=GREY, linewidth=0.8)
        for index, label in enumerate(labels):
            own = (rows["run"] == label).to_numpy()
            value, low, high = rows.loc[own, ["value", "low", "high"]].to_numpy(dtype=float).T
            heights = places[own] + 0.7 * (index - (len(labels) - 1) / 2) / len(labels)
            axes.errorbar(
                value, heights, xerr=np.abs([value - low, high - value]), linestyle="", **series(index)
            )
        axes.set_yticks(range(len(names)), list(names))
        axes.set(title=title, xlabel=axis, ylim=(len(names) - 0.5, -0.5))
        # Named here, because matplotlib leaves out a series whose own label starts with an underscore.
        handles: list[Any] = axes.containers
        figure.legend(handles, labels, loc="outside lower center")
    return Figure(figure, caption)
