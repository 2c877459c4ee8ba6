"""The ranking in words."""

from collections.abc import Iterable

import pandas as pd

from steergauge.recovery.analysis.results import Results
from steergauge.recovery.page.wording import groups
from steergauge.report.parts import Note

BASELINES = ("unsteered", "prompting", "offset-only", "isotropic")


def verdicts(results: Results) -> list[Note]:
    """A paragraph for each concept, and first one for them all."""
    pairs = dict(groups(results.differences[results.differences["score"] == "maxbench"]))
    rankings = (*groups(results.overall), *groups(results.summary))
    return [
        Note(f"On {title}: {_verdict(rows.dropna(subset='tier'), pairs.get(title))}")
        for title, rows in rankings
    ]


def _verdict(ranked: pd.DataFrame, pairs: pd.DataFrame | None) -> str:
    if pairs is None or len(ranked) < 2:
        return "fewer than two methods have a score, so there is nothing to rank."
    if pairs["splits"].max() < 2:
        return "one split gives no intervals, so no method can be told from another. Raise `splits`."
    named = ranked["method"] + ranked["maxbench"].map(" ({:.2f})".format)
    first, *others = (list(names) for _, names in named.groupby(ranked["tier"]))
    if len(first) == 1:
        sentences = [f"{first[0]} is best."]
    else:
        sentences = [f"{_listed(first)} {'lead, and ' * bool(others)}cannot be told apart."]
    sentences += [f"Tier {tier} is {_listed(names)}." for tier, names in enumerate(others, 2)]
    leader = pairs[pairs["a"] == ranked["method"].iloc[0]]
    if len(tied := leader[leader["outcome"] == "ties"]):
        margin = tied["margin"].iloc[0]
        sentences.append(f"{tied['a'].iloc[0]} ties with {_listed(tied['b'])}, to within {margin:.2g}.")
    return " ".join(
        [*sentences, _against_baselines(list(ranked["method"]), pairs[pairs["outcome"] == "wins"])]
    )


def _against_baselines(methods: list[str], wins: pd.DataFrame) -> str:
    baselines = [name for name in BASELINES if name in methods]
    if not baselines:
        return "No baseline was run: add `unsteered`, `prompting` or `offset-only` to `methods`."
    winners = {
        b: [a for a in methods if a in set(wins.loc[wins["b"] == b, "a"]) - {*BASELINES}] for b in baselines
    }
    sentences = [
        f"The baseline {name} is beaten by {_listed(some)}." for name, some in winners.items() if some
    ]
    if unbeaten := [name for name, some in winners.items() if not some and len(baselines) < len(methods)]:
        sentences.append(f"No method is shown to beat the baseline {_listed(unbeaten, 'or')}.")
    return " ".join(sentences)


def _listed(names: Iterable[str], last: str = "and") -> str:
    *most, final = names
    return f"{', '.join(most)} {last} {final}" if most else final
