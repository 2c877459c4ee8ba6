"""Which method did best, and which differences the splits can support."""

import pandas as pd

from steergauge.analysis.recovery.results import Results
from steergauge.analysis.recovery.schema import GROUP, SCORES
from steergauge.report.parts import Column, Figure, Note, Part, Section, Table, Text
from steergauge.report.recovery import plots
from steergauge.report.recovery.wording import DIFFERENCE, groups, judged, label, with_interval

_SCORES = (
    "Scores run from 0 to 2. maxbench is the harmonic mean, for each output, of its concept, fluency and "
    "instruction ratings and its condition's diversity; axbench leaves diversity out. Intervals are 95% "
    "Student's t intervals over splits. They hold for these prompts and this judge, not for others."
)
_COUNTS = (Column("perturbation"), Column("n"), Column("missing"))


def ranking(results: Results) -> Section:
    parts: list[Part] = [Text(_SCORES)]
    overall = results.overall
    if len(results.run.facts.concepts) - len(results.run.facts.controls) > 1 and len(overall):
        caption = "The mean over concepts, without the control, of methods that ran on all of them."
        parts.append(Figure(plots.ranking(overall, "all concepts"), judged(results, caption)))
    for title, rows in groups(results.summary):
        parts.append(Figure(plots.ranking(rows, title), judged(results)))
    columns = [Column("method"), *map(with_interval, reversed(SCORES[-2:])), *map(with_interval, SCORES[:-2])]
    caption = judged(results, "Perturbation is ‖h′ − h‖/‖h‖ at the edited layer.")
    parts += [Table(rows, [*columns, *_COUNTS], title, caption) for title, rows in groups(results.summary)]
    return Section("Ranking", [*parts, *not_applicable(results)])


def headline(results: Results) -> list[Table | Note]:
    """The ranking, narrow enough for a terminal."""
    others = [Column(score, label(score)) for score in (SCORES[-2], *SCORES[:-2])]
    columns = [Column("method"), with_interval("maxbench"), *others, *_COUNTS[:2]]
    tables = [Table(rows, columns, f"{title}. {judged(results)}") for title, rows in groups(results.summary)]
    legend = Note("Scores run from 0 to 2. Brackets are 95% intervals over splits.")
    return [*tables, legend, *not_applicable(results)]


def not_applicable(results: Results) -> list[Note]:
    reasons = results.run.not_applicable.groupby(["concept", "reason"], sort=False)["method"].unique()
    return [
        Note(f"Not applicable on {row['concept']}: {', '.join(row['method'])}; {row['reason']}.")
        for row in reasons.reset_index().to_dict("records")
    ]


def differences(results: Results) -> Section:
    leaders = results.summary.drop_duplicates(GROUP)[[*GROUP, "method"]].rename(columns={"method": "a"})
    order = results.summary[[*GROUP, "method"]].rename(columns={"method": "b"})
    against_leader = order.merge(leaders, on=GROUP).merge(results.differences, on=[*GROUP, "a", "b"])
    if against_leader.empty:
        return Section("Differences", [])
    text = (
        "How far each method is behind the leader, paired by split. The leader was picked by these same "
        "scores and the intervals are not adjusted for that, so one that barely clears 0 is weak evidence. "
        "tables/differences.csv has every pair."
    )
    columns = [Column("b", "method"), DIFFERENCE, Column("clear", "interval excludes 0"), Column("splits")]
    tables = [
        Table(marked(rows), columns, f"{title}: {rows['a'].iloc[0]} minus each method", judged(results), True)
        for title, rows in groups(against_leader)
    ]
    return Section("Differences", [Text(text), *tables])


def marked(differences: pd.DataFrame) -> pd.DataFrame:
    """With the column `clear`, which is missing where there is no interval."""
    clear = (differences["low"] > 0) | (differences["high"] < 0)
    return differences.assign(clear=clear.astype(object).where(differences["low"].notna()))
