"""What a reader should know before believing a matched study's verdicts, a sentence or two each."""

from collections.abc import Iterable, Sequence

import pandas as pd

from steergauge.matched.analysis.comparisons import Comparison
from steergauge.matched.analysis.correction import CORRECTED_RATE
from steergauge.matched.analysis.summary import HEADROOM
from steergauge.matched.run import UTILITY, Run

NEAR_ZERO = 0.01
FULL_COVERAGE = 0.9995
LOW_KAPPA = 0.3
"""The paper reads κ of 0.35 and above as agreement, and 0.26 and below as divergence."""
DISAGREEMENT = 0.10
SELDOM = 0.05

_NAMES_SHOWN = 6
_OPTIONAL = (
    "target_rate",
    "coherence_rate",
    "target_rate_second",
    "kappa",
    "disagreement_rate",
    "fired",
    "reason",
    *CORRECTED_RATE,
)


def readable(summary: pd.DataFrame) -> pd.DataFrame:
    """With an empty column for each that a warning reads and the run did not measure."""
    return summary.reindex(columns=list(dict.fromkeys([*summary, *_OPTIONAL])))


def unmatched_surfaces(run: Run, verdicts: Sequence[Comparison]) -> list[str]:
    warnings = []
    for edit in dict.fromkeys(verdict.contest.edit for verdict in verdicts):
        own = [(v.contest.baseline, v.outcome) for v in verdicts if v.contest.edit == edit]
        if apart := dict.fromkeys(name for name, _ in own if not shares_surface(run, edit, name)):
            matched = {name for name, outcome in own if outcome != "no match"} - {*apart}
            fair = {name for name in matched if not run.facts.is_random(name)}
            advice = f"Go by {_listed(sorted(fair))}." if fair else "No baseline at its layer was matched."
            warnings.append(
                f"The surface is unmatched for {_listed(apart)} against {edit}: the two sides do not edit "
                f"the same one layer, so a difference may come from where the perturbation is spent. {advice}"
            )
    return warnings


def shares_surface(run: Run, edit: str, baseline: str) -> bool:
    """Whether two methods edit the same single layer. An edit of several has no `layer`."""
    compared = run.conditions[run.conditions["role"] != "layer-scan"]
    layers = compared.loc[compared["method"].isin([edit.partition(" k=")[0], baseline]), "layer"]
    return bool(layers.notna().all()) and layers.nunique() == 1


def collapses(summary: pd.DataFrame, floor: float) -> list[str]:
    broken = summary[summary["coherence_rate"] < floor].sort_values("coherence_rate", kind="stable")
    if broken.empty:
        return []
    return [
        f"Coherence collapses (under {floor:.0%} of replies pass the gate) for "
        f"{_with_values(broken, 'coherence_rate', '.0%')}. Broken replies count as failures."
    ]


def disagreements(summary: pd.DataFrame) -> list[str]:
    # κ is near 0 whenever one answer is rare, so it counts only where the judges often differ.
    weak = (summary["kappa"] < LOW_KAPPA) & (summary["disagreement_rate"] > DISAGREEMENT)
    gap = (summary["target_rate"] - summary["target_rate_second"]).abs()
    apart = summary.assign(gap=gap)[weak | (gap > DISAGREEMENT)]
    if apart.empty:
        return []
    rows = apart.sort_values("gap", ascending=False, kind="stable").to_dict("records")
    named = _listed(
        f"{row['condition']} ({row['target_rate']:.2f} against {row['target_rate_second']:.2f}, "
        f"κ {row['kappa']:.2f})"
        for row in rows
    )
    judges = f"{rows[0]['primary_judge']} and {rows[0]['second_judge']}"
    return [f"The judges {judges} disagree on the target rate of {named}. An audit can say which is right."]


def contradicted_rates(summary: pd.DataFrame) -> list[str]:
    judged, (_, low, high) = summary["target_rate"], CORRECTED_RATE
    if (wrong := summary[(judged < summary[low]) | (judged > summary[high])]).empty:
        return []
    named = _listed(
        f"{row['condition']} ({row[CORRECTED_RATE[0]]:.2f} and not {row['target_rate']:.2f})"
        for row in wrong.to_dict("records")
    )
    return [
        f"The audit's labels contradict the judge on the target rate of {named}. Go by the corrected rates."
    ]


def older_intervals(run: Run) -> list[str]:
    if run.facts.exact_rates or run.replies.empty:
        return []
    return [
        "An earlier release gave this run's rates intervals that are too narrow. Run it again to update them."
    ]


def lone_directions(run: Run) -> list[str]:
    random = run.conditions[run.conditions["method"].map(run.facts.is_random).astype(bool)]
    if len(run.random_directions) or run.replies["random_direction"].notna().any():
        return []
    if not (random["condition"].value_counts() == 1).any():
        return []
    return [
        "One random direction does not show how much they differ, so a comparison with it has no interval. "
        "Run the study with `random_directions: 12`."
    ]


def utility_falls(changes: pd.DataFrame) -> list[str]:
    fallen = changes[changes["outcome"] == "loses"].sort_values("difference", kind="stable")
    return [
        f"Utility falls below the unsteered model's on {str(metric).removeprefix(UTILITY)} for "
        f"{_with_values(rows, 'difference', '+.2f')}."
        for metric, rows in fallen.groupby("metric")
    ]


def no_utility(tasks: pd.DataFrame) -> list[str]:
    return (
        []
        if len(tasks)
        else ["No utility task was run, so these verdicts say nothing of what the edits damage."]
    )


def utility_floors(tasks: pd.DataFrame) -> list[str]:
    return [
        f"Utility is at floor on {row['task']}, which is marked not comparable: the unsteered model scores "
        f"{row['unsteered']:.2f}, not clearly more than {HEADROOM:.2f} above chance ({row['chance']:.2f})."
        for row in tasks[~tasks["comparable"]].to_dict("records")
    ]


def full_coverage(run: Run) -> list[str]:
    conditions = run.conditions
    whole = (conditions["span_rank"] >= run.facts.width).fillna(False)
    full = conditions[whole | (conditions["coverage"] >= FULL_COVERAGE)]
    if full.empty:
        return []
    return [
        f"Coverage is 1 at k = {', '.join(map(str, sorted(full['k'].unique())))}: the decoder rows span the "
        f"whole direction (the model's width is {run.facts.width:,}). There the projected baseline is the "
        "same-layer one again, and says nothing about the basis."
    ]


def faint_edits(summary: pd.DataFrame) -> list[str]:
    edited = summary[~summary["role"].isin(["unsteered", "single-feature"])]
    faint = edited[edited["deepest"] < NEAR_ZERO]
    if faint.empty:
        return []
    return [
        f"The measured perturbation is near zero (under {NEAR_ZERO:.0%} of the activation's norm) for "
        f"{_with_values(faint, 'deepest', '.4f')}. So small an edit can hardly show an effect."
    ]


def unhealthy_saes(health: pd.DataFrame) -> list[str]:
    unhealthy = health.dropna(subset="warning")
    return [
        f"Layer {row['layer']}: {row['warning']}" for row in unhealthy.to_dict("records") if row["warning"]
    ]


def missing_verdicts(run: Run) -> list[str]:
    facts, replies = run.facts, run.replies
    columns = {
        "replies lack a judgement from the coherence gate": replies["coherent"],
        f"replies lack a judgement from the judge {facts.primary_judge}": replies["shown_primary"],
    }
    if facts.second_judge:
        columns[f"replies lack a judgement from the second judge, {facts.second_judge}"] = replies[
            "shown_second"
        ]
    columns["utility items lack a score"] = run.utility["score"]
    return [
        f"{missing:,} of {len(column):,} {what}. They are left out of the rates that need one, and never "
        "counted as a no."
        for what, column in columns.items()
        if (missing := column.isna().sum())
    ]


def missed_levels(summary: pd.DataFrame) -> list[str]:
    missed = summary.dropna(subset="reason")
    if missed.empty:
        return []
    return [
        f"A level was not reached, in some or all splits, by {_listed(missed['condition'])}. Those splits "
        "are left out, and `reason` in summary.csv says how near each came. Choose lower levels, or raise "
        "matching.limit, matching.rounds or the number of calibration prompts."
    ]


def seldom_fired(summary: pd.DataFrame) -> list[str]:
    seldom = summary[summary["fired"] < SELDOM].drop_duplicates("method")
    if seldom.empty:
        return []
    named = _with_values(seldom.assign(condition=seldom["method"]), "fired", ".1%")
    return [
        f"The probe fires on under {SELDOM:.0%} of the tokens that should change, so the edit is hardly "
        f"ever made, for {named}. Try another layer, more examples, or the same method without its "
        "condition."
    ]


def cut_off(run: Run) -> list[str]:
    limit = run.facts.max_new_tokens
    if not limit or not (share := (run.replies["reply_tokens"] >= limit).mean()) > 0.5:
        return []
    return [
        f"{share:.0%} of replies were cut off at {limit} tokens, and were judged as they stood. If the "
        "behaviour can come later in a reply, raise max_new_tokens."
    ]


def option_effects(by_option: pd.DataFrame) -> list[str]:
    sides = by_option.groupby("condition", sort=False).agg(low=("low", "max"), high=("high", "min"))
    if (split := sides[(sides["low"] > 0) & (sides["high"] < 0)]).empty:
        return []
    return [
        f"Pairs move in opposite directions by the letter or position of their positive reply, under "
        f"{_listed(split.index)}. Such an edit favours one answer, whatever it says. Give each question "
        "with its choices in both orders, or write the replies out in full."
    ]


def _with_values(rows: pd.DataFrame, column: str, style: str) -> str:
    return _listed(
        f"{name} ({value:{style}})" for name, value in zip(rows["condition"], rows[column], strict=True)
    )


def _listed(names: Iterable[str]) -> str:
    names = list(names)
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")


def side_effects(changes: pd.DataFrame) -> list[str]:
    moved = changes[(changes["low"] > 0) | (changes["high"] < 0)]
    return [
        f"The side effect '{name}' is {rows['b'].iloc[0]:.2f} unsteered, and changes under "
        f"{_with_values(rows, 'a', '.2f')}."
        for name, rows in moved.groupby("name", sort=False)
    ]


def stretched_adapters(summary: pd.DataFrame, run: Run) -> list[str]:
    adapters = summary["method"].map(lambda name: run.facts.traits(name).family == "adapter").astype(bool)
    if (stretched := summary[adapters & (summary["strength"] > 2)]).empty:
        return []
    return [
        "An adapter is scaled to over twice what it was trained at, for "
        f"{_with_values(stretched, 'strength', '.1f')}. "
        "That is no fair test of fine-tuning. Raise lora.steps, or lower the level."
    ]
