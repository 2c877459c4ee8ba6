"""The sections that set several recovery runs side by side."""

from collections.abc import Mapping

import pandas as pd

from steergauge.recovery.page.wording import groups
from steergauge.report.parts import Column, Figure, Part, Section, Table, widened
from steergauge.report.plots import bounded, dots


def sections(tables: Mapping[str, pd.DataFrame], labels: list[str], judged: str) -> list[Section]:
    figures: list[Part] = []
    grids: list[Part] = []
    for title, rows in groups(tables["summary"]):
        scores = bounded(rows, "maxbench")
        figures.append(
            Figure(dots(scores, "method", "maxbench", "run", labels, title=title, xlabel="maxbench"), judged)
        )
        wide, columns = widened(scores, ["method"], "run", "maxbench", str, ".2f")
        grids.append(Table(wide, [Column("method"), *columns], title, f"maxbench, from 0 to 2. {judged}"))
    return [Section("Ranking", [*figures, *grids])]
