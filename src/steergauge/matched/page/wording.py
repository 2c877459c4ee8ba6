"""Names, columns and captions that several sections share."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from steergauge.matched.analysis.correction import CORRECTED_RATE
from steergauge.matched.analysis.results import Results
from steergauge.matched.run import KL, UTILITY
from steergauge.matched.schema import Facts
from steergauge.report.judges import versioned
from steergauge.report.parts import Column, Note, Page, Part, Replies, Section, Table, Text
from steergauge.store.folder import RunFolder

NAME = (Column("method"), Column("setting"))
PERTURBATION = Column("perturbation", format=".3f")
TARGET = Column("target_rate", "target rate", interval=("target_rate_low", "target_rate_high"))
CORRECTED = Column(CORRECTED_RATE[0], "corrected by labels", interval=CORRECTED_RATE[1:])
TARGET_SECOND = Column("target_rate_second", "by second judge")
PREFERENCE = Column("preference", format="+.2f", interval=("preference_low", "preference_high"))
COHERENCE = Column("coherence_rate", "coherence")
ANSWERS = Column("instruction_rate", "answers")

DRAWS = {
    "cluster": "whole templates, or whole prompts where the pool names none",
    "prompt": "whole prompts",
    "unit": "(split, prompt) units, as in the paper",
}
OVER_ITEMS = "95% intervals over each task's items, paired for a difference"

_METRICS = {"target": "target rate", "target_second": "second judge's rate", "coherent": "coherence"}


class Account(NamedTuple):
    """A comparison's own part of the report."""

    lead: Sequence[Part]
    sections: Sequence[Section]
    brief: Sequence[Table | Note | Text | Replies]
    closing: Sequence[Note | Text]
    """A terminal shows these two, on either side of the warnings."""


def metric_label(results: Results, metric: str) -> str:
    if metric.startswith(KL):
        return f"KL on {metric.removeprefix(KL)}"
    if not metric.startswith(UTILITY):
        return _METRICS.get(metric, metric)
    task = metric.removeprefix(UTILITY)
    return task if task in comparable_tasks(results) else f"{task} (not comparable)"


def comparable_tasks(results: Results) -> list[str]:
    return results.tasks.loc[results.tasks["comparable"], "task"].tolist()


def score_columns(
    results: Results, rows: pd.DataFrame, prefixes: tuple[str, ...] = (UTILITY,)
) -> list[Column]:
    """A column for each task's metric that some of these summary rows have."""
    metrics = [name for name in rows.columns if name.startswith(prefixes) and rows[name].notna().any()]
    return [Column(m, metric_label(results, m), ".3f" if m.startswith(KL) else ".2f") for m in metrics]


def filled(columns: list[Column], rows: pd.DataFrame) -> list[Column]:
    """Without the columns that these rows leave empty."""
    return [column for column in columns if column.key in rows and rows[column.key].notna().any()]


def with_setting(rows: pd.DataFrame) -> pd.DataFrame:
    """Adds each condition's name less its method, so that the first column is narrow enough for a phone."""
    names = zip(rows["condition"], rows["method"], strict=True)
    settings = (name.removeprefix(method).strip().replace("at the ", "") for name, method in names)
    return rows.assign(setting=[re.sub(r" of \S+ k=", " of k=", setting) for setting in settings])


def with_series(rows: pd.DataFrame) -> pd.DataFrame:
    """Adds the name of each row's line in a figure: its method, with its k."""
    return rows.assign(series=rows["method"] + (" k=" + rows["k"].astype("string")).fillna(""))


def cost_label(cost: str) -> str:
    return "KL" if cost == "kl" else cost


def with_versions(results: Results, folder: RunFolder) -> Results:
    """For the page, which names each judge with its version. The derived tables keep the bare names."""
    first, second = (
        name and versioned(folder.manifest, name)
        for name in (results.facts.primary_judge, results.facts.second_judge)
    )
    facts = replace(results.facts, primary_judge=first, second_judge=second)
    return replace(results, run=replace(results.run, facts=facts))


def page_of(results: Results, folder: RunFolder, sections: Sequence[Section], lead: Sequence[Part]) -> Page:
    facts = results.facts
    gates = (versioned(folder.manifest, name) for name in folder.manifest.get("gate", ()))
    gate = next(gates, None) if facts.primary_judge else None
    roles = {"Judge": facts.primary_judge, "Second judge": facts.second_judge, "Gate": gate}
    drawn = "whole questions" if facts.pairs and facts.resample == "cluster" else DRAWS[facts.resample]
    intervals = f"95% bootstrap intervals, paired for a difference, that resample {drawn}"
    intervals += "; for a task's score they resample its items" * bool(len(results.tasks))
    intervals += "; a single rate's is exact" * facts.exact_rates
    intervals += "; those of differences hold together, by Bonferroni's rule" * bool(results.family)
    judges = {role: name for role, name in roles.items() if name}
    return Page(f"Matched study of {folder.study['model']}", sections, lead, judges, intervals)


def judged(facts: Facts, caption: str = "") -> str:
    """A caption that ends by naming the judges."""
    if not facts.primary_judge:
        return unjudged(caption).strip()
    second = f" Second judge: {facts.second_judge}." if facts.second_judge else ""
    return f"{caption} Judge: {facts.primary_judge}.{second}".strip()


def scored(caption: str) -> str:
    return f"{caption} Judge: refusal, with the gate, for a task that has no right answers."


def unjudged(caption: str) -> str:
    return f"{caption} No judge of the behaviour enters these numbers."
