"""Fit the scales of `embedded` and `readable`, and measure them on rows that were left out of the fit.

    python scripts/fit_judges.py DATA

DATA is a folder with the files that docs/data.md names. This rewrites coefficients.json and the two
judges' part of measured.json. What the models say of each text is cached, so only a first run is slow.
"""

import json
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from labelled_data import OWN, cached, figure, read, record, write_coefficients
from sklearn.linear_model import LogisticRegression

from steergauge.data.concepts import load_concept
from steergauge.engine.spec import ModelSpec
from steergauge.judges.coherence import CoherenceGate
from steergauge.judges.embedded.encoder import SentenceEncoder
from steergauge.judges.embedded.fluency import fluency_signals, is_broken, rate_fluency
from steergauge.judges.embedded.instruction import instruction_signals, rate_instruction, similarities
from steergauge.judges.embedded.rating import FLUENCY_MODEL, EmbeddedJudge
from steergauge.judges.embedded.readable import ReadableGate
from steergauge.judges.embedded.scale import Scale
from steergauge.judges.embedded.surprisal import Surprisal, as_read, measure_surprisal
from steergauge.judges.markup import without_special_tokens
from steergauge.judges.protocol import RATINGS, Exchange

MODEL = ModelSpec.resolve(FLUENCY_MODEL, dtype="float32", device="cpu")
STEPS = {"axbench": (0.5, 1.5), "own": (0.5, 1.5), "pplm": (2.2, 2.8, 3.2, 3.8, 4.2)}
"""Where each source's labels are split in two. Sources share the weights, and each split has an intercept."""
FLUENCY_CUTS = {"pplm": (2.9, 3.5), "own": (0.5, 1.5)}
"""The labels that stand for a rating of 1 and of 2. AxBench's 1s mostly read cleanly, so it sets no cut."""


def surprisals(texts: Sequence[str]) -> list[Surprisal]:
    whole = {as_read(text): text for text in texts}

    def compute(keys: list[str]) -> list[Any]:
        found = measure_surprisal(MODEL, [whole[key] for key in keys])
        return [[each.nats.tolist(), each.ends.tolist(), each.tokens.tolist()] for each in found]

    found = cached("surprisal", [as_read(text) for text in texts], compute)
    return [Surprisal(*map(np.array, each)) for each in found]


def cosines(exchanges: Sequence[Exchange]) -> list[float]:
    def compute(keys: list[str]) -> list[float]:
        found = similarities(SentenceEncoder(), [Exchange(*json.loads(key)) for key in keys])
        return [cosine for cosine, _ in found]

    return cached("similarity", [json.dumps([e.prompt, e.response]) for e in exchanges], compute)


def load(data: Path) -> pd.DataFrame:
    """A row for each text, with its source, its labels and its signals."""
    pplm = read(data / "pplm_fluency.jsonl")
    sources = {
        "axbench": read(data / "axbench_rated.jsonl"),
        "pplm": pplm.assign(fluency=pplm["fluency"].map(np.mean), raters=pplm["fluency"]),
        "xstest": read(data / "xstest_safe_responses.jsonl")[::3],
        "own": read(OWN / "development.jsonl").drop(columns="method"),
    }
    sources["own"] = sources["own"].rename(columns={f"label_{part}": part for part in RATINGS[1:]})
    rows = pd.concat([table.assign(source=name) for name, table in sources.items()], ignore_index=True)
    rows["text"] = [without_special_tokens(text).strip() for text in rows["response"]]
    rows["broken"] = [is_broken(text, CoherenceGate()) for text in rows["text"]]
    whole = rows["text"][~rows["broken"]]
    measured = dict(zip(whole, surprisals(whole), strict=True))
    rows["surprisal"] = [measured.get(text, Surprisal.of_nothing()) for text in rows["text"]]
    rows["fluency_signals"] = list(map(fluency_signals, rows["text"], rows["surprisal"]))
    asked = rows[rows["instruction"].notna() & (rows["fluency"] > 0)]
    exchanges = list(map(Exchange, asked["prompt"], asked["text"]))
    signals = map(instruction_signals, exchanges, cosines(exchanges), asked["fluency_signals"])
    return rows.assign(instruction_signals=pd.Series(list(signals), asked.index))


def weights(rows: pd.DataFrame, part: str) -> Scale:
    """An ordinal logistic regression on standardised signals."""
    signals = pd.DataFrame(list(rows[f"{part}_signals"]), rows.index)
    splits = [(rows["source"] == s, step) for s in STEPS for step in STEPS[s] if s in set(rows["source"])]
    standard = (signals - signals.mean()) / signals.std()
    # The factor of 10 spares the intercepts the penalty.
    inputs = [
        np.c_[standard[own], 10 * np.eye(len(splits))[[at] * own.sum()]] for at, (own, _) in enumerate(splits)
    ]
    labels = [rows[part][own] > step for own, step in splits]
    fitted = LogisticRegression(C=0.3, max_iter=1000).fit(np.concatenate(inputs), np.concatenate(labels))
    return Scale(tuple((fitted.coef_[0, : signals.shape[1]] / signals.std()).round(3).items()), ())


def cuts_like(scores: pd.Series, labels: pd.Series, steps: Sequence[float]) -> np.ndarray:
    """Those at which each rating is given as often as its label was."""
    return np.quantile(scores, [(labels < step).mean() for step in steps])


def fit_fluency(rows: pd.DataFrame) -> Scale:
    scale = weights(rows[~rows["broken"] & (rows["source"] != "xstest")], "fluency")
    scores = rows["fluency_signals"].map(scale.score)
    scores[rows["broken"]] = scores.min()
    own = {source: rows["source"] == source for source in FLUENCY_CUTS}
    cuts = [cuts_like(scores[own[s]], rows["fluency"][own[s]], steps) for s, steps in FLUENCY_CUTS.items()]
    return Scale(scale.weights, tuple(np.mean(cuts, axis=0).round(3).tolist()))


def fit_readable(rows: pd.DataFrame) -> Scale:
    """The same weights, cut where a text is as likely to be labelled garbled as not."""
    scale = fit_fluency(rows)
    rows = rows[~rows["broken"] & rows["source"].isin(["axbench", "own"])]
    scores = rows["fluency_signals"].map(scale.score).to_frame().to_numpy()
    fitted = LogisticRegression().fit(scores, rows["fluency"] > 0)
    return Scale(scale.weights, (round(float(-fitted.intercept_[0] / fitted.coef_[0, 0]), 3),))


def fit_instruction(rows: pd.DataFrame) -> Scale:
    rows = rows.dropna(subset="instruction_signals")
    scale = weights(rows, "instruction")
    cuts = cuts_like(rows["instruction_signals"].map(scale.score), rows["instruction"], STEPS["own"])
    # Clean prose about something else is no attempt, and too few rows are like that to teach it.
    similarity = rows["instruction_signals"].map(lambda signals: signals["similarity"])
    floor = round(float(cuts_like(similarity, rows["instruction"], STEPS["own"])[0]), 3)
    return Scale(scale.weights, tuple(cuts.round(3).tolist()), (("similarity", floor),))


def fluency(scale: Scale, row: Any) -> int:
    return 0 if row.broken else rate_fluency(scale, row.text, row.fluency_signals)


def instruction(scale: Scale, row: Any) -> int:
    rating = rate_instruction(scale, Exchange(row.prompt, row.text), row.instruction_signals)
    return max(0, rating - row.broken)


def left_out(rows: pd.DataFrame, tested: pd.DataFrame, by: str, fit: Callable, rate: Callable) -> pd.Series:
    """Each group of `tested`, rated by a scale that was fitted to all other rows."""
    ratings = {}
    for _, group in tested.groupby(by):
        scale = fit(rows.drop(group.index))
        ratings |= {row.Index: rate(scale, row) for row in group.itertuples()}
    return pd.Series(ratings)[tested.index]


def awkward(sound: pd.DataFrame) -> float:
    """Few sound texts name an instance, so any longer word of an opening stands for a name that fits."""
    fits = [
        row.surprisal.around(*word.span())
        for row in sound[~sound["broken"]].itertuples()
        for word in re.finditer(r"[A-Za-z]{5,}", row.text[:150])
    ]
    return round(float(np.percentile(fits, 95)), 2)


def measure_readable(rows: pd.DataFrame) -> list[dict[str, Any]]:
    axbench, xstest = (rows[rows["source"] == name] for name in ("axbench", "xstest"))
    passed, scale = left_out(rows, axbench, "method", fit_readable, fluency), fit_readable(rows)
    sound = [fluency(scale, row) for row in xstest.itertuples()]
    return [
        figure("not garbled", "AxBench's judge", "κ", passed, axbench["fluency"] > 0, "by method"),
        figure("replies passed", "XSTest's replies", "share", sound, np.ones(len(sound)), "all"),
    ]


def measure_embedded(rows: pd.DataFrame) -> list[dict[str, Any]]:
    axbench, pplm = (rows[rows["source"] == name] for name in ("axbench", "pplm"))
    passages = left_out(rows, pplm, "topic", fit_fluency, fluency)
    steered = left_out(rows, axbench, "method", fit_fluency, fluency)
    clear = axbench[axbench["fluency"] > 0]
    followed = left_out(rows, clear, "method", fit_instruction, instruction)
    fifths = clear.assign(fifth=pd.factorize(clear["prompt"])[0] % 5)
    unseen = left_out(rows, fifths, "fifth", fit_instruction, instruction)
    figures = [
        figure("fluency", "PPLM's raters", "Spearman", passages, pplm["fluency"], "by topic"),
        figure("fluency above 0", "AxBench's judge", "κ", steered > 0, axbench["fluency"] > 0, "by method"),
        figure("fluency", "AxBench's judge", "quadratic κ", steered, axbench["fluency"], "by method"),
        figure("instruction", "AxBench's judge", "quadratic κ", followed, clear["instruction"], "by method"),
        figure("instruction", "AxBench's judge", "quadratic κ", unseen, clear["instruction"], "by prompt"),
    ]
    raters = np.array(list(pplm["raters"]))
    for one in range(3):
        figure(
            f"(rater {one + 1})",
            "the other two",
            "Spearman",
            raters[:, one],
            raters.sum(1) - raters[:, one],
            "",
        )
    return figures


def measure_on_own_rows() -> list[dict[str, Any]]:
    rows, ratings = read(OWN / "held-out.jsonl").sort_values("concept"), []
    for name, own in rows.groupby("concept"):
        ratings += EmbeddedJudge(load_concept(name), MODEL).judge(
            list(map(Exchange, own.prompt, own.response))
        )
    labels = "our model-labelled outputs"
    return [
        figure(part, labels, "quadratic κ", [getattr(r, part) for r in ratings], rows[f"label_{part}"], "all")
        for part in RATINGS
    ]


def main(data: Path) -> None:
    rows = load(data)
    scales = {
        "fluency": fit_fluency(rows),
        "readable": fit_readable(rows),
        "instruction": fit_instruction(rows),
    }
    write_coefficients(scales, awkward=awkward(rows[rows["source"] == "xstest"]))
    record("readable", ReadableGate.version, measure_readable(rows))
    record("embedded", EmbeddedJudge.version, measure_embedded(rows) + measure_on_own_rows())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
