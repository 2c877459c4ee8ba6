"""The section on how the layer and the level were found."""

from typing import Any

from steergauge.matched.analysis.results import Results
from steergauge.matched.page.wording import cost_label, filled, judged
from steergauge.matched.schema import CALIBRATED
from steergauge.report.parts import Column, Figure, Part, Section, Table, Text
from steergauge.report.plots import SHARE, curves

_TITLE = "The search"
_COLUMNS = [
    Column(CALIBRATED["target_rate"], "target rate"),
    Column(CALIBRATED["coherence_rate"], "coherence"),
    Column(CALIBRATED["preference"], "preference", "+.2f"),
]


def search_section(results: Results) -> Section:
    if (rows := results.run.search).empty:
        return Section(_TITLE, [])
    chosen, cost, columns = (
        rows[rows["chosen"]].iloc[0],
        cost_label(results.facts.cost),
        filled(_COLUMNS, rows),
    )
    parts: list[Part] = [
        Text(
            f"The mean difference was added on calibration data, and did best at layer {chosen['layer']} and "
            f"{cost} {chosen['level']:g}. These figures rest on few prompts, and only chose what was tested."
        )
    ]
    drawn = [column for column in columns if column.key != CALIBRATED["preference"]] or columns
    cuts = {
        "layer": (
            rows[rows["level"] == rows["level"].iloc[0]],
            f"By layer, at {cost} {rows['level'].iloc[0]:g}.",
        ),
        "level": (rows[rows["layer"] == chosen["layer"]], f"By {cost}, at layer {chosen['layer']}."),
    }
    for x, (own, caption) in cuts.items():
        if len(own := own.sort_values(x)) > 1:
            axis: dict[str, Any] = {"xscale": "linear" if x == "layer" else "log"} | {
                "xticks": own[x],
                "xticklabels": own[x].map("{:g}".format),
                "xlabel": x.replace("level", cost),
            }
            axis |= {"ylabel": "share of replies", "ylim": SHARE} if drawn[1:] else {"ylabel": "preference"}
            lines = {column.heading: own.assign(value=own[column.key]) for column in drawn}
            parts.append(Figure(curves(lines, x, "value", **axis), judged(results.facts, caption)))
    shown = [
        Column("layer"),
        Column("level", cost, ".3g"),
        Column("strength", format=".3g"),
        *columns,
        Column("chosen"),
    ]
    return Section(
        _TITLE, [*parts, Table(rows, shown, "All that was tried", judged(results.facts), folded=True)]
    )
