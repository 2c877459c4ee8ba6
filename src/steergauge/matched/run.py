"""A matched run's stored tables, and its per-prompt results in the one shape that every statistic reads."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from steergauge.matched.schema import ELSEWHERE, LATER_TABLES, PUBLIC_TABLES, RANDOM_DIRECTIONS, SEARCH, Facts
from steergauge.store.folder import RunFolder

CONDITION = ["direction", "condition"]
"""Names a condition across splits."""
UNIT = ["split", "prompt_id", "draw"]
"""Names what two conditions are paired on. `draw` is the group that the bootstrap resamples."""

UTILITY, KL = "utility_", "kl_"
"""A task's two metrics are its name after these."""

PREFERENCE = "preference"

_BEHAVIOUR_METRICS = ["target", "target_second", "coherent", "perturbation"]


@dataclass(frozen=True, eq=False)
class Run:
    """The public tables, by name."""

    facts: Facts
    conditions: pd.DataFrame
    examples: pd.DataFrame
    utility: pd.DataFrame
    tasks: pd.DataFrame
    matches: pd.DataFrame
    features: pd.DataFrame
    splits: pd.DataFrame
    sae_health: pd.DataFrame
    random_directions: pd.DataFrame = field(default_factory=RANDOM_DIRECTIONS.frame)
    search: pd.DataFrame = field(default_factory=SEARCH.frame)
    elsewhere: pd.DataFrame = field(default_factory=ELSEWHERE.frame)

    @classmethod
    def read(cls, folder: RunFolder) -> Self:
        stored = [*PUBLIC_TABLES, *(table for table in LATER_TABLES if table.is_in(folder))]
        tables = {table.name: table.read(folder) for table in stored}
        return cls(Facts(**folder.manifest["matched"]), **tables)

    def write(self, folder: RunFolder) -> None:
        for table in (*PUBLIC_TABLES, *LATER_TABLES):
            table.write(folder, getattr(self, table.name))
        folder.update_manifest(matched=asdict(self.facts))

    @cached_property
    def replies(self) -> pd.DataFrame:
        """The generated examples, each with its condition's direction, method and role, and its `draw`."""
        return self.placed(self.examples[self.examples[PREFERENCE].isna()])

    @cached_property
    def preferences(self) -> pd.DataFrame:
        """The same, of the examples that are given pairs."""
        return self.placed(self.examples.dropna(subset=PREFERENCE))

    def judged_replies(self, condition: str, text: pd.DataFrame) -> pd.DataFrame:
        """A condition's rows of `text`, each with its `unsteered` twin and what it was `judged` to be."""
        rows = self.replies[self.replies["condition"] == condition]
        cases = {
            "incoherent": ~rows["coherent"],
            "not judged": rows["target"].isna(),
            "on target": rows["target"],
            "ignores the prompt": ~rows["answers"] & self.facts.must_answer,
        }
        holds = [each.to_numpy(bool, na_value=False) for each in cases.values()]
        rows = rows.assign(judged=np.select(holds, list(cases), "off target"))
        text, keys = text[text["task"].isna()], ["split", "prompt_id"]
        plain = text[text["condition"].isin(self.conditions.query("role == 'unsteered'")["condition"])]
        twins = plain.drop_duplicates(keys).set_index(keys)["response"].rename("unsteered")
        return rows.merge(text, on=["condition", *keys]).join(twins, on=keys)

    def values(self, direction: str, condition: str) -> pd.DataFrame:
        """One row for each `metric` and unit of a condition, with its `value`: NaN for a missing verdict."""
        return self._values[direction, condition]

    def unsteered(self, direction: str) -> pd.DataFrame:
        """The `values` of the unsteered model on this direction's prompts."""
        own = self.conditions.query("role == 'unsteered' and direction == @direction")
        return self.values(direction, own["condition"].iloc[0])

    @cached_property
    def _values(self) -> dict[object, pd.DataFrame]:
        behaviour = self.replies.astype(dict.fromkeys(_BEHAVIOUR_METRICS, float)).melt(
            [*CONDITION, *UNIT], _BEHAVIOUR_METRICS, var_name="metric"
        )
        scored = self._scored()
        scores = scored.assign(metric=UTILITY + scored["task"], value=scored["score"])
        kl = scored.assign(metric=KL + scored["task"], value=scored["kl"]).dropna(subset="value")
        preferences = self.preferences.assign(metric=PREFERENCE, value=self.preferences[PREFERENCE])
        stacked = pd.concat([preferences, behaviour, scores, kl], join="inner").astype({"metric": "string"})
        return {key: rows[["metric", *UNIT, "value"]] for key, rows in stacked.groupby(CONDITION)}

    def _scored(self) -> pd.DataFrame:
        """Utility rows. With no edit utility has no direction, so each direction is given the same rows."""
        scored = self.placed(self.utility.assign(cluster=self.utility["prompt_id"]))
        # Public tasks repeat a few questions. Each copy is paired with its own, and all are drawn together.
        copy = scored.groupby(["condition_id", "split", "task", "prompt_id"]).cumcount()
        scored["prompt_id"] += " " + copy.astype("string")
        unsteered = scored["role"] == "unsteered"
        once = scored[unsteered].drop_duplicates(["task", *UNIT]).drop(columns=CONDITION)
        names = self.conditions.query("role == 'unsteered'")[CONDITION].drop_duplicates()
        return pd.concat([scored[~unsteered], once.merge(names, how="cross")])

    def placed(self, rows: pd.DataFrame) -> pd.DataFrame:
        draws = {
            "cluster": rows["cluster"],
            "prompt": rows["prompt_id"],
            "unit": rows["split"].astype("string") + " " + rows["prompt_id"],
        }
        places = self.conditions[["condition_id", "split", "direction", "method", "role"]]
        drawn = rows.assign(draw=draws[self.facts.resample])
        return drawn.merge(places, on=["condition_id", "split"], validate="many_to_one")
