"""How the methods of a study by levels stand at each level."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import pandas as pd

from steergauge.matched.analysis.best import collapsed, leader, on_calibration, ranked
from steergauge.matched.analysis.levels import UNREACHABLE
from steergauge.matched.analysis.results import Results
from steergauge.matched.page.wording import cost_label, with_series
from steergauge.matched.schema import UNSTEERED
from steergauge.report.parts import Text, listed

_METRICS = {"preference": "preference", "target_rate": "target"}
"""A column of the summary, and its name among the comparisons."""
_VERBS = {"wins": "beats", "ties": "ties with", "inconclusive": "cannot be told from", "loses": "loses to"}


def level_notes(results: Results) -> list[Text]:
    """A paragraph for each level, and one for each condition that has none."""
    rows = with_series(results.summary).query("role != 'unsteered'")
    best, _ = leader(rows, results.facts)
    texts = [_at_point(results, str(point), own) for point, own in rows.groupby("point", sort=False)]
    texts += [_unmatched(results, row, best) for _, row in rows[rows["point"].isna()].iterrows()]
    return list(map(Text, texts))


def deciding_contest(results: Results, row: pd.Series, rival: str) -> Mapping[Any, Any]:
    return results.contest(row["condition"], rival, results.facts.deciding_metric) or {}


def _at_point(results: Results, point: str, rows: pd.DataFrame) -> str:
    facts, sentences = results.facts, []
    for column, metric in _METRICS.items():
        if column in rows and len(order := ranked(rows, facts, column)):
            first, label = order.iloc[0], column.replace("_", " ")
            if len(order) > 1 and order[column].nunique() == 1:
                sentences.append(f"All have a {label} of {first[column]:.2f}.")
                continue
            stands = standing(results, first, order.iloc[1:], metric, gaps=True)
            leads = "leads" if (order[column] == first[column]).sum() == 1 else "shares the lead"
            verb = f"{leads} on {label}, with" if len(order) > 1 else f"has {label}"
            lead = f"{first['series']} {verb} {_figure(first, column)}"
            sentences.append(f"{lead}: it {stands}." if stands else f"{lead}.")
    if len(broken := rows[collapsed(rows, facts)]):
        sentences.append(f"The text of {listed(broken['series'])} has collapsed.")
    if len(missed := rows[rows["status"] == UNREACHABLE]):
        sentences.append(f"This level is unreachable for {listed(missed['series'])}.")
    return f"At {place(results, point)}. " + " ".join(sentences)


def _unmatched(results: Results, row: pd.Series, best: pd.Series | None) -> str:
    text = f"{row['condition']} is not matched. Its KL is {row['kl']:.3g}, with {_figures(results, row)}."
    if best is None or not (found := deciding_contest(results, row, best["condition"])):
        return text
    verb = _VERBS[found["outcome"]]
    return f"{text} It {verb} {best['condition']} ({gap(found)}), whose KL is {best['kl']:.3g}."


def standing(results: Results, row: pd.Series, rivals: pd.DataFrame, metric: str, *, gaps: bool) -> str:
    groups = defaultdict(list)
    for name, series in zip(rivals["condition"], rivals["series"], strict=True):
        if found := results.contest(row["condition"], name, metric):
            asked = metric == "target" and results.facts.second_judge
            second = results.contest(row["condition"], name, "target_second") if asked else None
            doubted = second and found["outcome"] == "wins" and second["outcome"] != "wins"
            said = ", ".join([gap(found)] * gaps + ["unconfirmed by the second judge"] * bool(doubted))
            groups[found["outcome"]].append(f"{series} ({said})" if said else series)
    return "; it ".join(f"{verb} {listed(groups[word])}" for word, verb in _VERBS.items() if groups[word])


def place(results: Results, point: str) -> str:
    cost, named = cost_label(results.facts.cost), point in set(results.summary["condition"])
    return f"the {cost} of {point}" if named else f"{cost} {point}"


def _figures(results: Results, row: pd.Series) -> str:
    parts = []
    if "target_rate" in row:
        unsteered = results.summary.set_index("condition").loc[UNSTEERED, "target_rate"]
        parts.append(f"target rate {_figure(row, 'target_rate')} against {unsteered:.2f} unsteered")
        parts.append(f"{row['coherence_rate']:.0%} of replies coherent")
    if "instruction_rate" in row:
        parts.append(f"{row['instruction_rate']:.0%} still answering")
    if "preference" in row:
        parts.append(f"preference {_figure(row, 'preference')}")
        parts.append(f"{row['anti_steered']:.0%} of pairs moved the wrong way")
    return ", ".join(parts)


def _figure(row: pd.Series, column: str) -> str:
    return _bounded(row[column], row[f"{column}_low"], row[f"{column}_high"], "+" * (column == "preference"))


def gap(found: Mapping[Any, Any]) -> str:
    return _bounded(found["difference"], found["low"], found["high"], "+")


def _bounded(value: float, low: float, high: float, sign: str) -> str:
    style = f"{sign}z.{3 if 0 < min(abs(low), abs(high)) < 0.05 and sign else 2}f"
    return f"{value:{style}}" + ("" if math.isnan(low) else f" [{low:{style}}, {high:{style}}]")


def legend(results: Results) -> Text:
    facts, seeds = results.facts, results.run.conditions["split"].nunique()
    sentences = [f"The behaviour is {facts.behaviour}, and the goal is to {facts.goal} it."]
    if facts.pairs:
        sentences.append(
            "Preference is the change in log p(positive reply) − log p(negative reply) on test pairs, in "
            f"nats, so {'higher' if facts.sign > 0 else 'lower'} is better."
        )
    sentences.append(
        f"The target rate is the share of replies that are "
        f"coherent{', answer the prompt' * facts.must_answer} "
        "and do what the edit aims at."
        if facts.primary_judge
        else "With no judge, no text was read: a level can lead here and still break the model's replies."
    )
    assert results.family is not None
    tested = results.summary[results.summary["n"] > 0]
    if on_calibration(tested):
        sentences.append("The best was chosen on calibration data, so another may lead on the test.")
    luck = "other random directions" + (" and seeds" if seeds > 1 else ", but not for another seed's fit")
    sentences.append(
        "Brackets are 95% intervals over questions. Those of differences are paired, and widened to "
        f"{100 * results.family.confidence:.4g}% each so that all hold together. They allow for {luck}."
    )
    return Text(" ".join(sentences))
