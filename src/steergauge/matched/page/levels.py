"""The sections that compare methods at each level."""

from dataclasses import replace

import pandas as pd

from steergauge.matched.analysis.results import Results
from steergauge.matched.page import answer, curves, level_headline
from steergauge.matched.page.wording import (
    ANSWERS,
    COHERENCE,
    CORRECTED,
    PERTURBATION,
    PREFERENCE,
    TARGET,
    TARGET_SECOND,
    Account,
    cost_label,
    filled,
    judged,
    metric_label,
    score_columns,
    unjudged,
    with_series,
)
from steergauge.report import plots
from steergauge.report.parts import Column, Figure, Part, Section, Table, Text, widened
from steergauge.store.folder import RunFolder

_LEVEL = (Column("series", "method"), Column("level", format=".3g"))
_ANTI_STEERED = Column("anti_steered", "wrong way", ".0%")


def account(results: Results, folder: RunFolder) -> Account:
    in_words = Section(
        "Level by level", [*level_headline.level_notes(results), level_headline.legend(results)]
    )
    sections = [in_words, _effects(results), _contests(results), _by_example(results)]
    said = answer.of(results, folder)
    return Account(said, sections, [*said, _rows(results, brief=True)], [])


def _rows(results: Results, *, brief: bool = False) -> Table:
    rows = with_series(results.summary)
    columns = [*_LEVEL, Column("strength", format=".3g"), Column("kl", "KL", ".3f"), PERTURBATION]
    columns += [
        PREFERENCE,
        _ANTI_STEERED,
        TARGET,
        CORRECTED,
        TARGET_SECOND,
        COHERENCE,
        ANSWERS,
        *score_columns(results, rows),
    ]
    if not brief:
        columns += [Column("fired", "tokens edited", ".0%"), Column("n"), Column("splits")]
    if rows["reason"].notna().any():
        columns += [Column("status")] if brief else [Column("status"), Column("reason", "why")]
    caption = judged(results.facts, "KL is in nats a token of neutral text. Both costs are measured.")
    return Table(rows, filled(columns, rows), "Every method and level", caption)


def _effects(results: Results) -> Section:
    shown = [
        column for column in ("preference", "target_rate", "coherence_rate") if column in results.summary
    ]
    direction, deciding = results.facts.direction, results.facts.deciding_column
    figures = [
        replace(curves.against_cost(results, direction, column), leads=column == deciding)
        for column in shown
        if curves.lines(results, direction)
    ]
    return Section("Effect against cost", [*figures, _rows(results)])


def _contests(results: Results) -> Section:
    title, found = f"At equal {cost_label(results.facts.cost)}", results.comparisons.dropna(subset="point")
    if found.empty:
        return Section(title, [])
    series = with_series(results.summary).set_index("condition")["series"]
    named = found.assign(first=found["first"].map(series), second=found["second"].map(series))
    keys = ["point", "first", "second"]
    wide, columns = widened(
        named, keys, "metric", "difference", lambda name: metric_label(results, name), "+.3f"
    )
    deciding = results.facts.deciding_metric
    wide["verdict"] = wide[f"{deciding} outcome"].replace({"wins": "first wins", "loses": "second wins"})
    caption = "Paired intervals that hold together at 95%, on the splits where both reached the level."
    caption += f" The verdict is on {metric_label(results, deciding)}."
    shown = [Column("point", "level"), Column("first"), Column("second"), Column("verdict"), *columns]
    return Section(title, [Table(wide, shown, "First minus second", judged(results.facts, caption))])


def _by_example(results: Results) -> Section:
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
