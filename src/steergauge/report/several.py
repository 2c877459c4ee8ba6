"""Several runs of one kind, side by side in one report."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from steergauge.errors import UserError
from steergauge.report.document import Report
from steergauge.report.figures import GREY, panel, series
from steergauge.report.matched.wording import HELD_EQUAL
from steergauge.report.parts import Column, Figure, Note, Page, Part, Section, Table, Text
from steergauge.report.recovery.wording import groups
from steergauge.report.runs import FinishedRun, open_run

MAX_RUNS = 20

_UNPAIRED = (
    "Each interval is its own run's, at 95%. Nothing is paired or tested between runs, which may differ in "
    "more than the one thing that you meant to change: see the settings."
)


def side_by_side(paths: Sequence[str | Path]) -> Report:
    """One report on several finished runs of the same kind, each named after its folder."""
    runs = _open_all(paths)
    (kind,) = {run.kind for run in runs.values()}
    tables = {
        name: pd.concat({label: run.tables[name] for label, run in runs.items()}, names=["run"])
        .reset_index("run")
        .reset_index(drop=True)
        for name in next(iter(runs.values())).tables
    }
    judges = _judges(tables["summary"])
    caption = "Judge: " + (
        judges.iloc[0] if judges.nunique() == 1 else "; ".join(f"{j} for {run}" for run, j in judges.items())
    )
    sections = (_rankings if kind == "recovery" else _verdicts)(tables, list(runs), f"{caption}.")
    warnings = [Note(f"{label}: {text}", "warning") for label, run in runs.items() for text in run.warnings]
    lead: list[Text | Note] = [Text(_UNPAIRED)]
    if judges.nunique() > 1:
        lead.append(
            Note("These runs have different judges, so their scores are not on one scale.", "warning")
        )
    page = Page(f"{len(runs)} {kind} runs", [*sections, _settings(runs), Section("Warnings", warnings)], lead)
    shown = [part for section in sections for part in section.parts if isinstance(part, Table)]
    return Report(page, tables, [*shown, *lead])


def _open_all(paths: Sequence[str | Path]) -> dict[str, FinishedRun]:
    places = [Path(path).resolve() for path in paths]
    if not 2 <= len(places) <= MAX_RUNS or len(set(places)) < len(places):
        raise UserError(f"Name from 2 to {MAX_RUNS} runs, each of them once.")
    labels = [place.name for place in places]
    if len(set(labels)) < len(labels):
        labels = [place.relative_to(os.path.commonpath(places)).as_posix() for place in places]
    runs = dict(zip(labels, map(open_run, paths), strict=True))
    if len({run.kind for run in runs.values()}) > 1:
        kinds = ", ".join(f"{run.path} is a {run.kind} study" for run in runs.values())
        raise UserError(f"Only runs of one kind share a report, but {kinds}.")
    return runs


def _judges(summary: pd.DataFrame) -> pd.Series:
    names = summary.groupby("run", sort=False).first().filter(["judge", "primary_judge", "second_judge"])
    return names.agg(", then ".join, axis=1)


def _rankings(tables: Mapping[str, pd.DataFrame], labels: list[str], judged: str) -> list[Section]:
    figures: list[Part] = []
    grids: list[Part] = []
    for title, rows in groups(tables["summary"]):
        scores = rows.rename(columns={"maxbench": "value", "maxbench_low": "low", "maxbench_high": "high"})
        figures.append(_dots(scores.assign(name=rows["method"]), labels, title, "maxbench", judged))
        grids.append(_by_run(scores, title, f"maxbench, from 0 to 2. {judged}"))
    return [Section("Ranking", [*figures, *grids])]


def _verdicts(tables: Mapping[str, pd.DataFrame], labels: list[str], judged: str) -> list[Section]:
    sections = []
    for kind, rows in tables["verdicts"].groupby("matched_on"):
        title = f"At equal {HELD_EQUAL[str(kind)]}"
        read = "perturbation" if kind == "target" else "target rate"
        found = rows.assign(name=rows["edit"] + "\nagainst " + rows["baseline"], value=rows["difference"])
        columns = [Column("edit"), Column("verdict"), Column("baseline", "against"), Column("run")]
        columns += [Column("difference", f"{read}: edit − baseline", "+.3f", ("low", "high"))]
        columns += [Column("matched_points", "points matched"), Column("points", "of")]
        ordered = found.iloc[np.argsort(found["name"].factorize()[0], kind="stable")]
        figure = _dots(found, labels, "", f"{read}: edit − baseline", judged)
        sections.append(Section(title, [figure, Table(ordered, columns, title, judged)]))
    edits = tables["summary"].query("role == 'reference'")
    figures = []
    for column in ("target_rate", "coherence_rate", "perturbation") if len(edits) else ():
        bounds = {side: edits.get(f"{column}_{side}", np.nan) for side in ("low", "high")}
        points = edits.assign(name=edits["condition"], value=edits[column], **bounds)
        figures.append(_dots(points, labels, "", column.replace("_", " "), judged))
    return [*sections, Section("The edit in each run", figures)]


def _by_run(rows: pd.DataFrame, title: str, caption: str) -> Table:
    wide, columns = rows[["method"]].drop_duplicates(), [Column("method")]
    for label, own in rows.groupby("run", sort=False):
        wide = wide.join(
            own.set_index("method")[["value", "low", "high"]].add_prefix(f"{label} "), on="method"
        )
        columns.append(Column(f"{label} value", str(label), ".2f", (f"{label} low", f"{label} high")))
    return Table(wide, columns, title, caption)


def _dots(rows: pd.DataFrame, labels: list[str], title: str, axis: str, caption: str) -> Figure:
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


def _settings(runs: Mapping[str, FinishedRun]) -> Section:
    """The study keys, and the model's facts, that are not the same in all the runs."""
    described = [run.study | {"loaded": run.manifest.get("model", {})} for run in runs.values()]
    flat = pd.json_normalize(described).map(lambda v: v if isinstance(v, str) else json.dumps(v))
    differing = flat.loc[:, flat.nunique() > 1].replace("NaN", None).T.add_prefix("run ")
    if differing.empty:
        return Section("Settings", [Text("The runs have the same settings.")])
    columns = [Column("setting"), *(Column(f"run {i}", label) for i, label in enumerate(runs))]
    return Section("Settings", [Table(differing.reset_index(names="setting"), columns, "Those that differ")])
