"""The sections that show what was run."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from steergauge.matched.analysis.results import Results
from steergauge.matched.page.diagnostics import health
from steergauge.matched.page.wording import DRAWS, judged
from steergauge.matched.schema import TEXT
from steergauge.report.parts import Column, FactList, Replies, Sample, Samples, Section, Table
from steergauge.store.folder import RunFolder

_SAMPLES_SHOWN = 3

_MEASURES = {
    "deepest": "‖h′ − h‖/‖h‖ at the deepest edited layer",
    "last_layer": "‖h′ − h‖/‖h‖ at the last layer",
    "injected": "the edits' relative norms, summed over layers",
    "kl": "‖h′ − h‖/‖h‖ at the deepest edited layer",
}


def setup(results: Results) -> Section:
    run, facts = results.run, results.facts
    neither = facts.candidates - facts.shown - facts.not_shown
    screened = (
        f"{facts.candidates:,} prompts: {facts.shown:,} show the behaviour, {facts.not_shown:,} do not, "
        f"{neither:,} were incoherent or unjudged"
    )
    described = {
        "Behaviour": facts.behaviour,
        "Judge": facts.primary_judge or "none",
        "Second judge": facts.second_judge or "none",
        **({"Pairs": f"{facts.pairs:,}"} if facts.pairs else {"Prescreened": screened}),
        **{
            f"No judgement from {judge}": ", ".join(f"{count:,} ({why})" for why, count in reasons.items())
            + ", counting prescreening and matching"
            for judge, reasons in facts.failures.items()
        },
        "Seeds": ", ".join(map(str, run.conditions["split"].unique())),
        "Perturbation": _MEASURES[facts.measure],
        "Intervals resample": DRAWS[facts.resample],
    }
    if len(chosen := run.conditions.dropna(subset="wording").drop_duplicates("split")):
        numbers = ", ".join(map(str, chosen["wording"]))
        described["Instruction"] = f"number {numbers} of the study's, chosen on each seed's calibration data"
    if facts.neutral_tokens:
        layers = run.conditions["layer"].dropna().unique()
        described["Layer"] = ", ".join(map(str, layers)) or "several"
        described["KL"] = (
            f"on {facts.neutral_tokens:,} tokens of the unsteered model's replies to neutral prompts"
        )
    columns = [Column("split", "seed"), Column("part"), Column("shown", "behaviour shown"), Column("prompts")]
    parts = Table(
        run.splits,
        [*columns, Column("clusters", "questions" if facts.pairs else "templates")],
        "The splits",
        judged(results.facts),
        True,
    )
    return Section(
        "Set-up", [FactList(described), *([health(results)] if len(run.sae_health) else []), parts]
    )


def twins(results: Results, folder: RunFolder, condition: str) -> list[Replies]:
    """A condition's first replies beside the unsteered ones, if the page may quote any."""
    if not (results.facts.show_text and TEXT.is_in(folder)):
        return []
    both = results.run.judged_replies(condition, TEXT.read(folder)).head(_SAMPLES_SHOWN)
    rows = [
        {"prompt": r["prompt"], "unsteered": r["unsteered"], f"steered, {r['judged']}": r["response"]}
        for r in both.to_dict("records")
    ]
    return [Replies(pd.DataFrame(rows), f"The first test prompts under {condition}.")] if rows else []


def samples(results: Results, folder: RunFolder) -> Section:
    """Empty unless the study asked for text, and the folder has it."""
    if not (results.facts.show_text and results.facts.primary_judge and TEXT.is_in(folder)):
        return Section("Sample replies", [])
    text = TEXT.read(folder)
    keys = ["condition_id", "split", "prompt_id"]
    first = results.run.replies.groupby(["direction", "condition"]).head(_SAMPLES_SHOWN)
    rows = first.merge(text.loc[text["task"].isna(), [*keys, "prompt", "response"]], on=keys)
    asked = 3 if results.facts.second_judge else 2
    listed = [
        Sample(r["method"], r["prompt"], r["response"], _detail(r, asked)) for r in rows.to_dict("records")
    ]
    caption = (
        "The first test replies of each condition, however they were judged. To share a page without text, "
        "export the run."
    )
    return Section("Sample replies", [Samples(listed, judged(results.facts, caption))])


def _detail(reply: Mapping[Any, Any], asked: int) -> str:
    questions = {
        "coherent": "coherent",
        "shown_primary": "behaviour shown",
        "shown_second": "by second judge",
    }
    answers = (
        f"{label}: {'missing' if pd.isna(reply[key]) else 'yes' if reply[key] else 'no'}"
        for key, label in list(questions.items())[:asked]
    )
    return " · ".join([reply["condition"].removeprefix(reply["method"]), reply["direction"], *answers]).strip(
        " ·"
    )
