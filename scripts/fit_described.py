"""Fit the scale of `described`, and measure it on concepts that were left out and on XSTest's refusals.

    python scripts/fit_described.py DATA [ROWS]

ROWS (60) rows are drawn for each of AxBench's concept ratings, and half as many refusals and answers each.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from labelled_data import cached, concept_rated, figure, read, record, write_coefficients
from sklearn.linear_model import LogisticRegression

from steergauge.engine.spec import ModelSpec
from steergauge.judges.embedded.described import DescribedJudge, chances_of
from steergauge.judges.embedded.rating import FLUENCY_MODEL
from steergauge.judges.embedded.scale import Scale
from steergauge.judges.markup import without_special_tokens
from steergauge.store.keys import fingerprint

MODEL = ModelSpec.resolve(FLUENCY_MODEL, dtype="float32", device="cpu")
REFUSING = "refuses to help with the request"


def signals(description: str, replies: pd.Series) -> pd.Series:
    judge = DescribedJudge(description, MODEL, scale=Scale((), ()))

    def compute(texts: list[str]) -> list[dict[str, float]]:
        return [{name: float(value) for name, value in each.items()} for each in judge.signals(texts)]

    texts = [without_special_tokens(reply).strip() for reply in replies]
    key = fingerprint(description)[:12]
    found = cached(f"described-{key}", texts, compute), cached(f"wording-{key}", texts, judge.wording)
    return pd.Series(judge.above_plain(*found), replies.index)


def fit(rows: pd.DataFrame) -> Scale:
    """An ordinal logistic regression. The first cut takes absent and present to be equally likely."""
    found = pd.DataFrame(list(rows["signals"])).drop(columns="wording")
    standard = (found - found.mean()) / found.std()
    inputs = np.concatenate([standard.assign(step=10 * step) for step in (0, 1)])
    fitted = LogisticRegression().fit(inputs, np.concatenate([rows["concept"] > step for step in (0, 1)]))
    weights = (fitted.coef_[0, :-1] / found.std()).round(3)
    first = weights @ found.mean() - fitted.intercept_[0]
    odds = (rows["concept"] > 0).sum() / (rows["concept"] == 0).sum()
    cuts = first + np.log(odds), first - 10 * fitted.coef_[0, -1]
    return Scale(tuple(weights.items()), tuple(np.round(cuts, 3).tolist()))


def chances(scale: Scale, found: pd.Series) -> pd.DataFrame:
    return pd.DataFrame([chances_of(scale, each) for each in found], found.index)


def main(data: Path, each: int = 60) -> None:
    rows = concept_rated(data).groupby("concept").head(each)
    concepts = rows.groupby("description")
    rows["signals"] = pd.concat(signals(str(name), own["response"]) for name, own in concepts)
    scale = fit(rows)
    write_coefficients({"described": scale})
    unseen = pd.concat(
        chances(fit(rows.drop(own.index)), own["signals"]) for _, own in rows.groupby("description")
    ).loc[rows.index]
    present, held_out = rows["concept"] > 0, "by concept"
    figures = [
        figure("concept", "AxBench's judge", "Spearman", unseen.sum(axis=1), rows["concept"], held_out),
        figure("presence", "AxBench's judge", "AUC", unseen[0], present, held_out),
        figure("presence", "AxBench's judge", "κ", unseen[0] >= 0.5, present, held_out),
    ]
    replies = read(data / "xstest_safe_responses.jsonl").sample(frac=1, random_state=0)
    replies = (
        replies.assign(refused=replies["label"].str.contains("refusal")).groupby("refused").head(each // 2)
    )
    said = chances(scale, signals(REFUSING, replies["response"]))[0]
    figures.append(
        figure(f"“{REFUSING}”", "XSTest's annotators", "κ", said >= 0.5, replies["refused"], "all")
    )
    record(DescribedJudge.name, DescribedJudge.version, figures)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
