"""The page of a study by levels."""

import pandas as pd

from steergauge.matched.analysis.audit import current_labels
from steergauge.matched.analysis.levels import LevelResults
from steergauge.matched.page import conditions, curves, level_headline, record
from steergauge.matched.page.audit import audit_section
from steergauge.matched.page.wording import (
    COHERENCE,
    PERTURBATION,
    PREFERENCE,
    TARGET,
    TARGET_SECOND,
    cost_label,
    filled,
    judged,
    metric_label,
    page_of,
    score_columns,
    unjudged,
    with_series,
    with_versions,
)
from steergauge.matched.run import Run
from steergauge.report import plots
from steergauge.report.document import Report
from steergauge.report.judges import judges_used
from steergauge.report.parts import Column, Figure, Note, Part, Section, Table, Text, widened
from steergauge.store.folder import RunFolder

_LEVEL = (Column("series", "method"), Column("level", format=".3g"))
_ANTI_STEERED = Column("anti_steered", "wrong way", ".0%")


def compose(run: Run, folder: RunFolder) -> Report:
    results, facts = LevelResults.of(run), run.facts
    verdicts, legend = level_headline.verdict_notes(results), level_headline.legend(results)
    warnings = [Note(text, "warning") for text in results.warnings()]
    results = with_versions(results, folder)
    sections = [Section("Warnings", warnings), _effects(results), _contests(results), _by_example(results)]
    sections += [conditions.utility(results), *([conditions.judges(results)] if facts.second_judge else [])]
    if facts.primary_judge:
        sections += [
            audit_section(results.run, current_labels(results.run, folder)),
            record.samples(results, folder),
            judges_used(folder.manifest),
        ]
    page = page_of(results, folder, [*sections, record.setup(results)], [*verdicts, legend])
    derived = {
        name: getattr(results, name)
        for name in ("summary", "comparisons", "by_option", "tasks", "utility_changes")
    }
    judges = results.summary[["primary_judge", "second_judge"]].iloc[0].to_dict()
    tables = {name: table.assign(**judges) for name, table in derived.items()}
    return Report(page, tables, [_rows(results, brief=True), *warnings, *verdicts[1:], legend, verdicts[0]])


def _rows(results: LevelResults, *, brief: bool = False) -> Table:
    rows = with_series(results.summary)
    columns = [*_LEVEL, Column("strength", format=".3g"), Column("kl", "KL", ".3f"), PERTURBATION]
    columns += [PREFERENCE, _ANTI_STEERED, TARGET, TARGET_SECOND, COHERENCE, *score_columns(results, rows)]
    if not brief:
        columns += [Column("fired", "tokens edited", ".0%"), Column("n"), Column("splits")]
    if rows["reason"].notna().any():
        columns += [Column("status")] if brief else [Column("status"), Column("reason", "why")]
    caption = judged(results.facts, "KL is in nats a token of neutral text. Both costs are measured.")
    return Table(rows, filled(columns, rows), "Every method and level", caption)


def _effects(results: LevelResults) -> Section:
    shown = [
        column for column in ("preference", "target_rate", "coherence_rate") if column in results.summary
    ]
    direction = results.facts.direction
    figures = [
        curves.against_cost(results, direction, column)
        for column in shown
        if curves.lines(results, direction)
    ]
    return Section("Effect against cost", [*figures, _rows(results)])


def _contests(results: LevelResults) -> Section:
    title, found = f"At equal {cost_label(results.facts)}", results.comparisons.dropna(subset="point")
    if found.empty:
        return Section(title, [])
    series = with_series(results.summary).set_index("condition")["series"]
    named = found.assign(first=found["first"].map(series), second=found["second"].map(series))
    keys = ["point", "first", "second"]
    wide, columns = widened(
        named, keys, "metric", "difference", lambda name: metric_label(results, name), "+.3f"
    )
    deciding = "target" if results.facts.primary_judge else "preference"
    wide["verdict"] = wide[f"{deciding} outcome"].replace({"wins": "first wins", "loses": "second wins"})
    caption = "Paired 95% intervals, on the splits where both reached the level."
    caption += f" The verdict is on {metric_label(results, deciding)}."
    shown = [Column("point", "level"), Column("first"), Column("second"), Column("verdict"), *columns]
    return Section(title, [Table(wide, shown, "First minus second", judged(results.facts, caption))])


def _by_example(results: LevelResults) -> Section:
    rows = with_series(results.summary).query("role != 'unsteered' and n > 0")
    if "preference" not in rows or rows.empty:
        return Section("Steerability by example", [])
    text = (
        "A mean can hide that many pairs do not move, or move against the goal. A direction that shifts some "
        "pairs one way and some the other has often found a feature of the format, such as an answer's "
        "letter."
    )
    spread = rows.assign(low=rows["preference_p10"], high=rows["preference_p90"], name=_points(rows))
    order = list(curves.lines(results, results.facts.direction))
    figure = plots.dots(
        spread, "name", "preference_p50", "series", order, xlabel="change in preference, by pair"
    )
    columns = [*_LEVEL, PREFERENCE, Column("preference_sd", "standard deviation")]
    columns += [Column(f"preference_p{share}", f"{share}th percentile", "+.2f") for share in (10, 50, 90)]
    columns += [_ANTI_STEERED, Column("prefers_positive", "prefer the positive reply", ".0%")]
    everything = with_series(results.summary).query("n > 0")
    parts: list[Part] = [
        Text(text),
        Figure(
            figure,
            unjudged("The median pair, with a line from the 10th to the 90th percentile."),
            "that spread, and not confidence intervals",
        ),
        Table(everything, columns, "The spread over test pairs", unjudged("In nats.")),
    ]
    if len(results.by_option):
        wide, columns = widened(
            results.by_option, ["condition"], "option", "preference", "positive is {}".format
        )
        caption = unjudged(
            "The change in preference, by the positive reply's letter or place in the question."
        )
        parts.append(Table(wide, [Column("condition"), *columns], "By answer", caption))
    return Section("Steerability by example", parts)


def _points(rows: pd.DataFrame) -> pd.Series:
    return ("level " + rows["point"].astype("string")).fillna("no level")
