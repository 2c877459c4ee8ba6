"""Captions that can stand alone in a paper, where no page around them names the judge or the interval."""

import numpy as np

from steergauge.report.parts import Figure, Page, Table


def standalone_caption(part: Table | Figure, page: Page) -> str:
    named = {role: name for role, name in page.judges.items() if f"{role}: {name}." not in part.caption}
    judges = "; the ".join(f"{role.lower()} is {name}" for role, name in named.items())
    if not page.judges:
        judges = "The run has no judge."
    elif named:
        judges = f"In the study, the {judges}."
    marks = "Brackets" if isinstance(part, Table) else "Error bars"
    marks = "The bands" if isinstance(part, Figure) and part.has_bands else marks
    kind = part.intervals or page.intervals
    intervals = f"{marks} are {kind}." if _has_intervals(part) else "No intervals are given."
    return " ".join(filter(None, [part.caption, judges, intervals]))


def _has_intervals(part: Table | Figure) -> bool:
    if isinstance(part, Table):
        return any(cell.interval for row in part.cells() for cell in row)
    from matplotlib.container import ErrorbarContainer

    if part.has_bands:
        return True
    plotted = (each for axes in part.figure.axes for each in axes.containers)
    bars = (bar for each in plotted if isinstance(each, ErrorbarContainer) for bar in each.lines[2])
    return any(len(ends) == 2 and np.isfinite(ends).all() for bar in bars for ends in bar.get_segments())
