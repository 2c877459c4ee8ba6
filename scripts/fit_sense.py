"""Fit the scale on which `embedded` rates the sense of a mention, and write it to coefficients.json.

python scripts/fit_sense.py
"""

import numpy as np
import pandas as pd
from labelled_data import OWN, figure, read, write_coefficients
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from steergauge.data.concepts import load_concept
from steergauge.engine.spec import ModelSpec
from steergauge.judges.embedded.rating import FLUENCY_MODEL, EmbeddedJudge
from steergauge.judges.embedded.scale import Scale
from steergauge.judges.embedded.sense import sense_signals
from steergauge.judges.protocol import Exchange

NONSENSE, DOUBTFUL, NATURAL = 0.7, 0.5, 0.7
"""The chances of being labelled nonsense, nonsense, and natural at which a reply is called each."""
PROBE_SCALE = 1.5
"""Of the reply's unit vector beside the standardised signals. A smaller one holds its weights nearer 0."""


def with_signals(rows: pd.DataFrame) -> pd.DataFrame:
    """Those that the judge reads for sense."""
    model, found = ModelSpec.resolve(FLUENCY_MODEL, device="cpu"), {}
    for name, own in rows.groupby("concept"):
        judge = EmbeddedJudge(load_concept(str(name)), model)
        readings = judge.to_read_for_sense(judge.read(list(map(Exchange, own["prompt"], own["response"]))))
        signals = sense_signals(judge.concept, judge.encoder, readings)
        found |= {reading.exchange.response: each for reading, each in zip(readings, signals, strict=True)}
    return rows.assign(signals=rows["response"].map(found)).dropna(subset="signals")


def fit(rows: pd.DataFrame) -> Scale:
    """An ordinal logistic regression on standardised signals and the reply's vector."""
    signals = pd.DataFrame(list(rows["signals"]))
    vectors = PROBE_SCALE * np.stack(signals.pop("vector"))
    standard = (signals - signals.mean()) / signals.std()
    # The factor of 10 spares the second intercept the penalty.
    inputs = np.concatenate([np.c_[standard, vectors, np.full(len(rows), 10 * step)] for step in (0, 1)])
    fitted = LogisticRegression(C=0.3, max_iter=500).fit(
        inputs, np.concatenate([rows["sense"] > step for step in (0, 1)])
    )
    named, probe = np.split(fitted.coef_[0, :-1], [signals.shape[1]])
    weights, probe = (named / signals.std()).round(3), (PROBE_SCALE * probe).round(3)
    lower = fitted.intercept_[0] - weights @ signals.mean()
    upper = lower + 10 * fitted.coef_[0, -1]
    cuts = logit([1 - NONSENSE, 1 - DOUBTFUL, NATURAL]) - [lower, lower, upper]
    return Scale(tuple(weights.items()), tuple(cuts.round(3).tolist()), (), tuple(probe.tolist()))


def main() -> None:
    rows = with_signals(read(OWN / "sense-development.jsonl"))
    write_coefficients({"sense": fit(rows)})
    unseen = pd.concat(
        own["signals"].map(fit(rows.drop(own.index)).rating) for _, own in rows.groupby("concept")
    ).sort_index()
    figure("sense", "our model-labelled outputs", "Spearman", unseen, rows["sense"], "by concept")
    print(pd.crosstab([rows["method"] == "written", rows["sense"]], unseen))


if __name__ == "__main__":
    main()
