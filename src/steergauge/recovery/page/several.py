"""The sections that set several recovery runs side by side."""

from collections.abc import Mapping

import pandas as pd

from steergauge.recovery.page.wording import groups
from steergauge.report.dots import dots
from steergauge.report.parts import Column, Part, Section, Table


def sections(tables: Mapping[str, pd.DataFrame], labels: list[str], judged: str) -> list[Section]:
    figures: list[Part] = []
    grids: list[Part] = []
    for title, rows in groups(tables["summary"]):
        scores = rows.rename(columns={"maxbench": "value", "maxbench_low": "low", "maxbench_high": "high"})
        figures.append(dots(scores.assign(name=rows["method"]), labels, title, "maxbench", judged))
        grids.append(_by_run(scores, title, f"maxbench, from 0 to 2. {judged}"))
    return [Section("Ranking", [*figures, *grids])]


def _by_run(rows: pd.DataFrame, title: str, caption: str) -> Table:
    wide, columns = rows[["method"]].drop_duplicates(), [Column("method")]
    for label, own in rows.groupby("run", sort=False):
        wide = wide.join(
            own.set_index("method")[["value", "low", "high"]].add_prefix(f"{label} "), on="method"
        )
        columns.append(Column(f"{label} value", str(label), ".2f", (f"{label} low", f"{label} high")))
    return Table(wide, columns, title, caption)
