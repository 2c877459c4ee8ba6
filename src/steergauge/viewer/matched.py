"""A matched run, as the viewer sees it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import pandas as pd

from steergauge.matched.analysis.best import leader, ranked
from steergauge.matched.analysis.choice import comparing
from steergauge.matched.run import Run
from steergauge.matched.schema import TEXT, UNSTEERED
from steergauge.store.folder import RunFolder
from steergauge.viewer.viewed import Choice

if TYPE_CHECKING:
    from steergauge.engine.spec import ModelSpec
    from steergauge.pipeline.interventions import Intervention

_FIGURES = {
    "target_rate": "target rate {:.2f}",
    "preference": "preference {:+.2f}",
    "kl": "KL {:.2g}",
    "perturbation": "perturbation {:.2f}",
}


class ViewedMatched:
    temperature = 0.0

    def __init__(self, folder: RunFolder) -> None:
        chosen = comparing(whole := Run.read(folder))
        self.folder, self.run = folder, chosen.kept(whole)
        self.text = TEXT.read(folder) if TEXT.is_in(folder) else TEXT.frame()
        rows = ranked(chosen.summary(self.run), whole.facts)
        if "point" in rows and (best := leader(rows, whole.facts)[0]) is not None:
            rows = rows.sort_values("condition", key=lambda names: names != best["condition"], kind="stable")
        self.first = self.run.conditions.drop_duplicates("condition").set_index("condition")
        self.choices = {row["condition"]: self._choice(row) for _, row in rows.iterrows()}
        self._replayed: dict[str, Callable[[float], Intervention]] = {}

    def _choice(self, row: pd.Series) -> Choice:
        steers = row["method"] != UNSTEERED and self.run.facts.traits(row["method"]).family != "prompt"
        strength = self.first["strength"].fillna(1.0)[row["condition"]]
        figures = (form.format(row[key]) for key, form in _FIGURES.items() if pd.notna(row.get(key)))
        return Choice(strength if steers else None, ", ".join(figures))

    def replies(self, name: str) -> pd.DataFrame:
        return self.run.judged_replies(name, self.text).rename(columns={"response": "reply"})

    def steering(self, name: str, times: float, model: "ModelSpec", seed: int) -> "Intervention":
        from steergauge.matched.replay import replayed

        if name not in self._replayed:
            self._replayed[name] = replayed(self.folder, self.run, name)
        return self._replayed[name](times)

    def prompted(self, name: str, message: str) -> str | None:
        from steergauge.matched.replay import tested_instruction
        from steergauge.pipeline.interventions import Intervention

        instruction = tested_instruction(self.folder, self.run)
        return instruction and str(Intervention(instruction=instruction).prompt(message))
