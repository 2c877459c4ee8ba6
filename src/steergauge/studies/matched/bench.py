"""The questions that a study asks of an edit, each answered by stored units."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import pandas as pd

from steergauge.executors.runner import Runner
from steergauge.judges.protocol import Exchange, Judge, Verdict
from steergauge.studies.matched.design import Design
from steergauge.studies.matched.doses import Dose
from steergauge.studies.matched.grid import pieces, run_grid
from steergauge.studies.matched.panel import Seat, Tally
from steergauge.studies.matched.splits import Prompt
from steergauge.studies.matched.units import VERDICT_COLUMNS, Generate, Perturb, Rule, Transcript

_VERDICTS_A_UNIT = 512


@dataclass(frozen=True)
class Bench:
    """Each method gives one row for each dose and prompt, dose by dose. `what` names them in the progress."""

    design: Design
    runner: Runner
    tally: Tally = field(default_factory=Tally)

    def replies(self, what: str, doses: Sequence[Dose | None], prompts: Sequence[Prompt]) -> pd.DataFrame:
        """Columns `prompt`, `response` and `token_ids`."""
        design, texts = self.design, [prompt.text for prompt in prompts]
        unit = partial(Generate, design.model, max_new_tokens=design.study.max_new_tokens, chat=True)
        table = run_grid(self.runner, f"{what}: generating", unit, doses, texts, design.batch_size)
        return table.assign(prompt=texts * len(doses))

    def judged(self, what: str, replies: pd.DataFrame) -> pd.DataFrame:
        """The replies, with columns `coherent` and `shown_primary`."""
        panel = self.design.panel
        return replies.assign(
            coherent=self.verdicts(what, panel.gate, exchanges_of(replies)),
            shown_primary=self.shown(what, panel.primary, replies),
        )

    def sizes(
        self, what: str, doses: Sequence[Dose | None], texts: Sequence[Transcript], *, last_layer: bool
    ) -> pd.DataFrame:
        """The three measures, and in `perturbation` the one that the study matches on."""
        design = self.design
        unit = partial(Perturb, design.model, last_layer=last_layer)
        table = run_grid(self.runner, f"{what}: measuring", unit, doses, texts, design.batch_size)
        return table.assign(perturbation=table[design.study.matching.measure])

    def shown(self, what: str, seat: Seat, replies: pd.DataFrame) -> pd.Series:
        rulings = self._rulings(what, seat.judge, exchanges_of(replies))
        self.tally.add(seat, rulings)
        return rulings["verdict"] == seat.when_shown

    def verdicts(self, what: str, judge: Judge[Verdict], exchanges: Sequence[Exchange]) -> pd.Series:
        return self._rulings(what, judge, exchanges)["verdict"]

    def _rulings(self, what: str, judge: Judge[Verdict], exchanges: Sequence[Exchange]) -> pd.DataFrame:
        units = [Rule(judge, some) for some in pieces(exchanges, _VERDICTS_A_UNIT)]
        found = pd.concat(self.runner.stream(f"{what}: {judge.name}", units), ignore_index=True)
        return found.reindex(columns=list(VERDICT_COLUMNS))


def exchanges_of(replies: pd.DataFrame) -> list[Exchange]:
    return list(map(Exchange, replies["prompt"], replies["response"]))
