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


def versioned(manifest: Mapping[str, Any], name: str) -> str:
    """A judge's name with its version, and for a user's function the start of its source's hash."""
    recorded = {**manifest.get("judges", {}), **manifest.get("gate", {})}.get(name, {})
    facts = [f"version {recorded['version']}"] if recorded.get("version") is not None else []
    facts += [f"source {recorded['function']['digest'][:8]}"] if "function" in recorded else []
    return f"{name} ({', '.join(facts)})" if facts else name


def judges_used(manifest: Mapping[str, Any]) -> Section:
    """From the manifest, so that an old run shows the judges it had and not today's."""
    judges = {**manifest.get("judges", {}), **manifest.get("gate", {})}
    parts: list[Part] = []
    if versions := {name: f"version {each['version']}" for name, each in judges.items() if "version" in each}:
        parts.append(FactList(versions))
    if rows := [{"judge": name} | row for name, each in judges.items() for row in each.get("agreement", ())]:
        caption = "Measured on other texts than this run's, with 95% intervals."
        intervals = "95% intervals for each measure, from the labelled rows"
        parts.append(
            Table(pd.DataFrame(rows), _COLUMNS, "Agreement with labels", caption, intervals=intervals)
        )
    if unmeasured := [name for name, each in judges.items() if not each.get("agreement")]:
        names = ", ".join(unmeasured)
        parts.append(Text(f"No agreement is on record for {names}. `steergauge judge --labels` measures it."))
    return Section("Judges used", parts)
