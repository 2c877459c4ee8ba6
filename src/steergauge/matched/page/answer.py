"""The answer of a study by levels, in a few plain lines."""

import math
import shlex
from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from steergauge.matched.analysis.best import leader
from steergauge.matched.analysis.results import Results
from steergauge.matched.page.audit import corrected_verdict
from steergauge.matched.page.level_headline import deciding_contest, gap, place, standing
from steergauge.matched.page.record import twins
from steergauge.matched.page.wording import with_series
from steergauge.matched.run import PREFERENCE
from steergauge.matched.schema import EDITS, TEXT, UNSTEERED
from steergauge.report.parts import Note, Replies, Text, listed
from steergauge.stats.bootstrap import MIN_CLUSTERS
from steergauge.store.folder import RunFolder

_RARE = 0.2
_RIVALS = {"prompt": "asking", "adapter": "fine-tuning by {}", "combined": "{}"}
_AGAINST = {
    "wins": "does better than",
    "loses": "does worse than",
    "ties": "does as well as",
    "inconclusive": "cannot be told from",
}


def of(results: Results, folder: RunFolder) -> list[Note | Text | Replies]:
    rows = with_series(results.summary).query("n > 0")
    best, controls = leader(rows, results.facts)
    if best is None:
        return [Note("No verdict: no fitted method reached a level.")]
    shown: list[Text | Replies] = [
        *twins(results, folder, best["condition"]),
        *_next_steps(results, folder, best),
    ]
    if deciding_contest(results, best, UNSTEERED).get("clusters", 0) < MIN_CLUSTERS:
        return [
            Note(f"No verdict: the test has fewer than {MIN_CLUSTERS} independent questions. Give more."),
            *shown,
        ]
    subject = "steering" if results.facts.traits(best["method"]).is_edit else best["method"]
    verdict = f"{_in_a_word(results, best, controls).format(subject)} {_effect(results, best, controls)}"
    rivals = " ".join(_against_rivals(results, rows, best))
    lines = [_open_lead(results, best, controls), rivals, _cost(results, rows, best)]
    return [
        Note(corrected_verdict(results, verdict, best, [UNSTEERED, *controls])),
        *map(Text, filter(None, lines)),
        *shown,
    ]


def _in_a_word(results: Results, best: pd.Series, controls: list[str]) -> str:
    facts = results.facts
    outcomes = [deciding_contest(results, best, name).get("outcome") for name in (UNSTEERED, *controls)]
    if set(outcomes) == {"wins"}:
        works = "{} works." if facts.primary_judge else "{} moves the model's preference."
        return works if controls else "{} has an effect, but no random edit was tested beside it."
    if outcomes[0] == "wins":
        return "{} is not shown to do more than a random edit."
    if not facts.primary_judge:
        return "{} is not shown to work."
    if (
        facts.goal == "remove"
        and results.run.replies.query("role == 'unsteered'")["shown_primary"].mean() < _RARE
    ):
        return "there is little to remove, as the model seldom does this unasked."
    moved = [results.contest(best["condition"], name, PREFERENCE) or {} for name in controls]
    if moved and all(each.get("outcome") == "wins" for each in moved):
        return "{} is not shown to work in replies, though the model's preference moved, so read them."
    return "{} is not shown to work."


def _effect(results: Results, best: pd.Series, controls: list[str]) -> str:
    facts, rows = results.facts, results.summary.set_index("condition")
    column, show = facts.deciding_column, ("{:.0%}" if facts.primary_judge else "{:+.2f}").format
    value, low, high = (show(best[column + end]) for end in ("", "_low", "_high"))
    against = [f"{show(rows.at[name, column])} under a random edit of the same cost" for name in controls[:1]]
    if facts.primary_judge:
        aim = f"{'show' if facts.goal == 'induce' else 'are free of'} the behaviour {facts.behaviour}"
        sound = ", are coherent and still answer" if facts.must_answer else " and are coherent"
        found = f"{value} of {best['replies']} replies {aim}{sound}"
        against.insert(0, f"{show(rows.at[UNSTEERED, column])} unsteered")
    else:
        found = f"preference for replies that show {facts.behaviour} changes by {value} nats"
    others = f", against {' and '.join(against)}" if against else ""
    named = f"{best['series']} at {place(results, best['point'])}"
    return f"With {named}, {found} (95% interval: {low} to {high}){others}."


def _open_lead(results: Results, best: pd.Series, controls: list[str]) -> str:
    """Two rates can lie far apart and decide nothing, which needs its reason and its cure."""
    if not controls or deciding_contest(results, best, UNSTEERED).get("outcome") != "wins":
        return ""
    found = deciding_contest(results, best, controls[0])
    sign = 1 if results.facts.primary_judge else results.facts.sign
    if found.get("outcome") != "inconclusive" or pd.isna(found["low"]) or sign * found["difference"] <= 0:
        return ""
    return (
        f"Its gap to a random edit is {gap(found)}, allowing for lucky directions and for every comparison "
        "made. To decide, use more test prompts and `random_directions`, on a new seed."
    )


def _against_rivals(results: Results, rows: pd.DataFrame, best: pd.Series) -> Iterator[str]:
    facts = results.facts
    rows = rows[(rows["condition"] != best["condition"]) & ~rows["method"].map(facts.is_random).astype(bool)]
    families = rows["method"].map(lambda name: facts.traits(name).family)
    at_its_cost = (rows["point"] == best["point"]).fillna(False)
    peers = rows[at_its_cost & ~families.isin(_RIVALS)]
    if stands := standing(results, best, peers, facts.deciding_metric, gaps=False):
        yield f"At that cost it {stands}."
    clauses = defaultdict(list)
    rivals = rows.assign(family=families)[families.isin(_RIVALS) & (at_its_cost | (families == "prompt"))]
    for _, row in rivals.iterrows():
        word = deciding_contest(results, best, row["condition"]).get("outcome", "inconclusive")
        gets = f"{row['target_rate']:.0%}" if facts.primary_judge else f"{row[PREFERENCE]:+.2f} nats"
        clauses[word].append(f"{_RIVALS[row['family']].format(row['series'])} ({gets} at KL {row['kl']:.2g})")
    yield from (f"It {_AGAINST[word]} {listed(names)}." for word, names in clauses.items())


def _cost(results: Results, rows: pd.DataFrame, best: pd.Series) -> str:
    facts, plain = results.facts, results.summary.set_index("condition").loc[UNSTEERED]
    what = "It" if pd.isna(best["layer"]) else f"The edit, at layer {best['layer']},"
    said = f"{what} moves other replies by a KL of {best['kl']:.2g} nats a token."
    if not facts.primary_judge:
        return f"{said} With no judge, no text was read, and its replies may be broken."
    rates = {"are coherent": "coherence_rate", "answer the prompt": "instruction_rate"}
    kept = (
        f"{best[key]:.0%} {words} ({plain[key]:.0%} unsteered)" for words, key in rates.items() if key in best
    )
    said += f" Of its replies, {' and '.join(kept)}."
    if best["coherence_rate"] >= facts.coherent_floor:
        return said
    levels = rows.loc[rows["series"] == best["series"], facts.cost]
    lower = levels[levels < best[facts.cost]].max()
    # Halfway, by ratio, to the next level down; or else half.
    level = best[facts.cost] / 2 if math.isnan(lower) else math.sqrt(lower * best[facts.cost])
    return f"{said} To break fewer, try a lower level, such as {level:.2g}."


def _next_steps(results: Results, folder: RunFolder, best: pd.Series) -> Iterator[Text]:
    facts, run = results.facts, str(folder.home)
    if (
        EDITS.is_in(folder)
        and best["condition"] in set(EDITS.read(folder)["condition"])
        and pd.notna(best["level"])
    ):
        choice = ["--method", best["method"], "--level", f"{best['level']:.12g}"]
        choice += [] if pd.isna(best["k"]) else ["--k", str(best["k"])]
        yield Text(
            "To export the vector:",
            shlex.join(["steergauge", "vector", run, *choice, "--out", "vector.safetensors"]),
        )
    if not facts.primary_judge or results.overturned:
        return
    said = "The judge is taken at its word."
    if writer := facts.writer:
        said = f"The pairs were model-written, by {writer}. One judge both filtered them and scored the test."
    if TEXT.is_in(folder):
        yield Text(f"{said} To audit it, or to chat:", shlex.join(["steergauge", "view", run, "--verdict"]))
    else:
        yield Text(said)
