"""Choose each method's layer, rank and α from its validation outputs, and from nothing else."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import pandas as pd

from steergauge.analysis.recovery.schema import RATINGS, ConceptFacts
from steergauge.analysis.recovery.scores import Scores, score_outputs
from steergauge.errors import UserError
from steergauge.studies.recovery.conditions import Condition, Setting, Steering
from steergauge.studies.recovery.design import Cell, Design
from steergauge.studies.recovery.fitting import Fitted

Options = Mapping[Setting, Sequence[Condition]]
"""Each setting's conditions, one for each of the splits that share a choice."""


def candidates(design: Design, fits: Sequence[Fitted]) -> list[Condition]:
    return [
        Condition(fitted.slot.cell, "validation", Steering(fitted, alpha))
        for fitted in fits
        for alpha in design.alphas(fitted.slot.cell)
    ]


def is_contested(design: Design, candidate: Condition) -> bool:
    """A setting without a rival is tested as it stands."""
    return candidate.steering is not None and design.needs_validation(
        candidate.cell, candidate.steering.setting.rank
    )


def choose(
    design: Design, tried: Sequence[Condition], judged: Iterable[tuple[Sequence[Condition], pd.DataFrame]]
) -> list[Condition]:
    """`tried`, with the winners marked. One method's outputs are held at a time."""
    contests = {key: list(members) for key, members in groupby(tried, lambda c: c.cell.contest)}
    marked = {}
    for key, batches in groupby(judged, lambda batch: batch[0][0].cell.contest):
        rows = pd.concat([rows[[*RATINGS, "instances", "categories", "condition_id"]] for _, rows in batches])
        marked[key] = _mark(design, contests[key], dict(iter(rows.groupby("condition_id", sort=False))))
    return [c for key, members in contests.items() for c in marked.get(key) or _mark(design, members, {})]


def _mark(design: Design, tried: Sequence[Condition], outputs: Mapping[str, pd.DataFrame]) -> list[Condition]:
    chosen: set[Condition] = set()
    swept: set[Condition] = set()
    for cell, options in _options(design, tried).items():
        concept = ConceptFacts.of(design.concepts[cell.concept])
        chosen.update(_winners(options, design.competing_ranks(cell), outputs, concept))
        for rank in design.swept_ranks(cell):
            swept.update(_winners(options, [rank], outputs, concept))
    return [replace(c, chosen=c in chosen, swept=c in swept) for c in tried]


def _options(design: Design, tried: Sequence[Condition]) -> Mapping[Cell, Options]:
    contests: dict[Cell, dict[Setting, list[Condition]]] = defaultdict(lambda: defaultdict(list))
    for condition in tried:
        cell = replace(condition.cell, split=0) if design.study.tuning == "pooled" else condition.cell
        if condition.steering is not None:
            contests[cell][condition.steering.setting].append(condition)
    return contests


def _winners(
    options: Options, ranks: Sequence[int | None], outputs: Mapping[str, pd.DataFrame], concept: ConceptFacts
) -> Sequence[Condition]:
    eligible = {setting: conditions for setting, conditions in options.items() if setting.rank in ranks}
    # Diversity is comparable only at equal n, so a rank that some splits cannot support steps aside.
    most = max(map(len, eligible.values()), default=0)
    eligible = {setting: conditions for setting, conditions in eligible.items() if len(conditions) == most}
    if len(eligible) < 2:
        return next(iter(eligible.values()), [])
    scores = {
        setting: score_outputs(pd.concat([outputs[c.id] for c in conditions]), concept)
        for setting, conditions in eligible.items()
    }
    return eligible[best_setting(scores)]


def best_setting(scores: Mapping[Setting, Scores]) -> Setting:
    """The highest maxbench. Ties, common at 0, go by axbench, concept score, then the gentlest edit."""
    known = [setting for setting, score in scores.items() if not math.isnan(score.maxbench)]
    if not known:
        raise UserError(
            "The judge gave no verdict on any of a method's validation outputs, so no setting can be "
            "chosen. Check that the judge works."
        )

    def merit(setting: Setting) -> tuple[float, ...]:
        score = scores[setting]
        gentleness = (-setting.alpha, -(setting.rank or 0), -setting.layer)
        return (score.maxbench, score.axbench, score.concept_score, *gentleness)

    return max(known, key=merit)
