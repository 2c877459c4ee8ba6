"""`layer: auto`: race PCA over a spread of layers, on one concept's validation prompts."""

from dataclasses import replace
from functools import partial

import pandas as pd

from steergauge.errors import UserError
from steergauge.executors.runner import Runner
from steergauge.methods import get_method
from steergauge.recovery.analysis.scores import score_outputs
from steergauge.recovery.capture import capture
from steergauge.recovery.design import Design
from steergauge.recovery.fitting import Fitted, fit_concept
from steergauge.recovery.judging import generate_and_judge
from steergauge.recovery.racing import Race
from steergauge.recovery.schema import LAYER_SEARCH, ConceptFacts
from steergauge.recovery.settings import ConceptSettings
from steergauge.recovery.tuning import candidates

DEPTHS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9)
METHOD = "pca"
RANK = 8
SPLITS = 2
SAMPLES = 6


def search_design(design: Design) -> Design:
    """A small study of the first concept that is not the control, with the study's α and prompts."""
    study = design.study
    name = min(design.concepts, key=lambda name: design.concepts[name].structure == "control")
    alphas = study.per_concept.get(name, ConceptSettings()).alphas
    own = ConceptSettings(split_kinds=design.split_kinds(name)[-1:], ranks=[RANK], alphas=alphas)
    small = {"splits": SPLITS, "validation": study.validation.model_copy(update={"samples": SAMPLES})}
    plain = {"per_concept": {name: own}, "only_on": {}, "only_for": {}, "rank_sweep": None, "matching": None}
    layers = tuple(sorted({int(depth * design.model.layers) for depth in DEPTHS}))
    return replace(
        design,
        study=study.model_copy(update=small | plain | {"tuning": "pooled", "racing": True}),
        layers=layers,
        concepts={name: design.concepts[name]},
        methods={METHOD: get_method(METHOD)},
        resources={layer: {} for layer in layers},
    )


def search_layers(design: Design, runner: Runner) -> tuple[int, pd.DataFrame]:
    """The layer of the winning setting, and the `layer_search` table."""
    small = search_design(design)
    ((name, concept),) = small.concepts.items()
    fits = fit_concept(small, name, capture(small, concept, runner), runner)
    race = Race(small, partial(generate_and_judge, small, runner))
    tried = race.run(candidates(small, [fit for fit in fits if isinstance(fit, Fitted)]))
    if not race.rows:
        raise UserError(f"`layer: auto` needs {METHOD} at rank {RANK} to fit on {name}. Name a layer.")
    settings = pd.DataFrame(
        {
            "condition_id": c.id,
            "layer": c.steering.setting.layer,
            "alpha": c.steering.alpha,
            "chosen": c.chosen,
        }
        for c in tried
        if c.steering
    )
    outputs = settings.merge(pd.concat(race.rows.values()))
    first_round = outputs.groupby("condition_id")["sample"].max().min()
    rows = []
    for (layer, alpha, chosen), own in outputs.groupby(["layer", "alpha", "chosen"]):
        first = own[own["sample"] <= first_round]
        row = {"concept": name, "method": METHOD, "layer": layer, "alpha": alpha, "chosen": chosen}
        row |= {
            "outputs": len(own),
            "tokens": own["tokens"].sum(),
            "perturbation": first["perturbation"].mean(),
        }
        rows.append(row | vars(score_outputs(first, ConceptFacts.of(concept))))
    return int(settings.loc[settings["chosen"], "layer"].iloc[0]), LAYER_SEARCH.select(pd.DataFrame(rows))
