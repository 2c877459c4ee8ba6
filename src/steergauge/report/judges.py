"""The section that says which judges a run used, and how far they can be trusted."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from steergauge.report.parts import Column, FactList, Part, Section, Table, Text

_COLUMNS = [
    Column("judge"),
    Column("of", "what"),
    Column("labels", "against"),
    Column("measure"),
    Column("value", interval=("low", "high")),
    Column("n", "rows"),
    Column("held_out", "held out"),
]


def judges_used(manifest: Mapping[str, Any]) -> Section:
    """From the manifest, so that an old run shows the judges it had and not today's."""
    judges = {**manifest.get("judges", {}), **manifest.get("gate", {})}
    parts: list[Part] = []
    if versions := {name: f"version {each['version']}" for name, each in judges.items() if "version" in each}:
        parts.append(FactList(versions))
    if rows := [{"judge": name} | row for name, each in judges.items() for row in each.get("agreement", ())]:
        caption = "Measured on other texts than this run's, with 95% intervals."
        parts.append(Table(pd.DataFrame(rows), _COLUMNS, "Agreement with labels", caption))
    if unmeasured := [name for name, each in judges.items() if not each.get("agreement")]:
        names = ", ".join(unmeasured)
        parts.append(Text(f"No agreement is on record for {names}. `steergauge judge --labels` measures it."))
    return Section("Judges used", parts)
