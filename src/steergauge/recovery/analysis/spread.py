"""Views of diversity that the pooled score hides: within each prompt, and as outputs accumulate."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from steergauge.recovery.analysis.scores import diversity_of, over_splits
from steergauge.recovery.schema import CELL, ConceptFacts
from steergauge.stats.scores import expected_distinct, mean_over_splits

_VIEWS = ["pooled", "within_prompt"]
_SIZES = [step * 10**power for power in range(7) for step in (1, 2, 5)]


def within_prompt(outputs: pd.DataFrame, concept: ConceptFacts) -> float:
    """The diversity of each prompt's outputs, averaged. A prompt with one output has no spread to measure."""
    known = outputs[outputs["instances"].notna()]
    instances, categories = known["instances"].to_numpy(), known["categories"].to_numpy()
    prompts = known.groupby("prompt_id").indices.values()
    spreads = [diversity_of(concept, instances[rows], categories[rows]) for rows in prompts if len(rows) > 1]
    return float(np.mean(spreads)) if spreads else np.nan


def accumulate(outputs: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """How many different instances a random subset of a condition's outputs names, by its size."""
    named = outputs["instances"].dropna()
    counts = list(Counter(chain(*named)).values())
    for size in sorted({size for size in (*_SIZES, len(outputs)) if size <= len(named)}):
        yield {"outputs": size, "instances": expected_distinct(counts, len(named), size)}


def spread_table(conditions: pd.DataFrame) -> pd.DataFrame:
    """Pooled and within-prompt diversity side by side, from one condition a split."""
    named = conditions.rename(columns={"diversity_score": "pooled"})
    columns = [f"{name}{side}" for name in _VIEWS for side in ("", "_low", "_high")]
    return over_splits(named, CELL, _VIEWS)[[*CELL, *columns, "n"]]


def accumulation_table(curves: pd.DataFrame) -> pd.DataFrame:
    """The mean over splits of the curves of `accumulate`."""
    rows = [
        (*place, *vars(mean_over_splits(splits["instances"], (0, np.inf))).values())
        for place, splits in curves.groupby([*CELL, "outputs"], sort=False)
    ]
    return pd.DataFrame(rows, columns=[*CELL, "outputs", "instances", "low", "high", "splits"])
