"""The labelled texts that judges are fitted to and measured on, and the file that the measurements go in."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from steergauge.judges.embedded.scale import Scale
from steergauge.store.cache import cache_dir

ROOT = Path(__file__).parents[1]
JUDGES = ROOT / "src" / "steergauge" / "judges"
OWN = ROOT / "tests" / "judges" / "labelled"

MEASURES: dict[str, Callable[[np.ndarray, np.ndarray], float]] = {
    "κ": cohen_kappa_score,
    "quadratic κ": lambda ours, theirs: cohen_kappa_score(ours, theirs, weights="quadratic"),
    "Spearman": lambda ours, theirs: spearmanr(ours, theirs).statistic,
    "AUC": lambda ours, theirs: roc_auc_score(theirs, ours),
    "share": lambda ours, theirs: float(np.mean(ours == theirs)),
}


def read(path: Path) -> pd.DataFrame:
    return pd.DataFrame(map(json.loads, path.read_bytes().splitlines()))


def concept_rated(data: Path) -> pd.DataFrame:
    """AxBench's rows in a shuffled order, with 0 for an absent concept.

    A copy of the file may count the other way, as a test of suppression does. Replies that spell out their
    concept show which.
    """
    rows = read(data / "axbench_concept_rated.jsonl").sample(frac=1, random_state=0)
    names = rows["description"].str.rpartition(" about ")[2]
    spelled = rows["concept"][
        [name in text.lower() for name, text in zip(names, rows["response"], strict=True)]
    ]
    print(f"Of the replies that spell out their concept, the file rates {spelled.value_counts().to_dict()}.")
    return rows.assign(concept=2 - rows["concept"]) if spelled.mean() < 1 else rows


def figure(what: str, labels: str, measure: str, ours: Any, theirs: Any, held_out: str) -> dict[str, Any]:
    """With a 95% interval that resamples rows."""
    ours, theirs = np.asarray(ours, dtype=float), np.asarray(theirs, dtype=float)
    draws = np.random.default_rng(0).integers(len(ours), size=(400, len(ours)))
    low, high = np.nanpercentile([MEASURES[measure](ours[rows], theirs[rows]) for rows in draws], [2.5, 97.5])
    value, low, high = (round(float(x), 3) for x in (MEASURES[measure](ours, theirs), low, high))
    found = {"of": what, "labels": labels, "measure": measure, "value": value, "low": low, "high": high}
    print(f"{what} | {labels} | {len(ours)} | {held_out} | {measure} {value} ({low} to {high})", flush=True)
    return found | {"n": len(ours), "held_out": held_out}


def record(name: str, version: int, figures: list[dict[str, Any]]) -> None:
    path = JUDGES / "measured.json"
    write(path, json.loads(path.read_bytes()) | {name: {"version": version, "agreement": figures}})


def write_coefficients(scales: dict[str, Scale], **others: Any) -> None:
    """In the form that `Scale.shipped` reads."""
    fitted = {
        name: {"weights": dict(scale.weights), "cuts": scale.cuts, "floors": dict(scale.floors)}
        | ({"probe": " ".join(map(str, scale.probe))} if scale.probe else {})
        for name, scale in scales.items()
    }
    path = JUDGES / "embedded" / "coefficients.json"
    write(path, json.loads(path.read_bytes()) | fitted | others)


def write(path: Path, values: dict[str, Any]) -> None:
    path.write_text(json.dumps(values, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def cached(name: str, keys: Sequence[str], compute: Callable[[list[str]], list[Any]]) -> list[Any]:
    """Results by key, stored as they come, so that a run can be stopped and taken up again."""
    path = cache_dir() / f"fit-judges-{name}.json"
    known = json.loads(path.read_bytes()) if path.exists() else {}
    missing = [key for key in dict.fromkeys(keys) if key not in known]
    for start in range(0, len(missing), 64):
        known |= zip(missing[start : start + 64], compute(missing[start : start + 64]), strict=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(known))
    return [known[key] for key in keys]
