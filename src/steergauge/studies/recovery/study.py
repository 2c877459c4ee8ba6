"""Capture, fit, tune on validation prompts, test, and store the tables."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

import pandas as pd

from steergauge.analysis.recovery.cautions import weak_data
from steergauge.analysis.recovery.schema import ConceptFacts, Run, RunFacts, as_table
from steergauge.executors.runner import Runner
from steergauge.geometry import save_geometry
from steergauge.store.atomic import replacing
from steergauge.store.folder import RunFolder
from steergauge.studies.recovery.capture import capture, check_concepts
from steergauge.studies.recovery.conditions import Condition, condition_table
from steergauge.studies.recovery.design import Design
from steergauge.studies.recovery.fitting import Fitted, Inapplicable, fit_concept
from steergauge.studies.recovery.generation import generate_and_judge
from steergauge.studies.recovery.projection import Plane
from steergauge.studies.recovery.settings import Study
from steergauge.studies.recovery.tuning import candidates, choose, is_contested

logger = logging.getLogger(__name__)

Planes = Mapping[tuple[str, int], Plane]
"""By concept and layer."""


def run(study: Study, folder: RunFolder, runner: Runner) -> None:
    design = Design.of(study)
    data_check = check_concepts(design, runner)
    for warning in weak_data(data_check):
        logger.warning(warning)
    design = design.prepared()
    outcomes, planes = _fit(design, runner)

    tried = candidates(design, [outcome for outcome in outcomes if isinstance(outcome, Fitted)])
    validation = generate_and_judge(
        design, [c for c in tried if is_contested(design, c)], "validation", runner
    )
    tried = choose(design, tried, validation)

    tested = [replace(c, phase="test") for c in tried if c.chosen or c.swept]
    tested += [
        Condition(c, "test", chosen=True) for c in design.cells() if not design.methods[c.method].edits
    ]
    test = generate_and_judge(design, tested, "test", runner)

    _save_geometries(design, tested, folder)
    folder.update_manifest(seeds=_seeds(study), judges=design.judge_record())
    Run(
        facts=_facts(design),
        conditions=condition_table([*(c for c in tried if is_contested(design, c)), *tested]),
        examples=pd.concat([validation, test], ignore_index=True),
        splits=_split_table(design),
        not_applicable=_inapplicable_table([o for o in outcomes if isinstance(o, Inapplicable)]),
        data_check=data_check,
        projections=_projection_table(design, tested, planes),
    ).write(folder)


def _fit(design: Design, runner: Runner) -> tuple[list[Fitted | Inapplicable], Planes]:
    """A concept at a time, so that only one's activations are in memory."""
    outcomes: list[Fitted | Inapplicable] = []
    planes = {}
    for name in dict.fromkeys(c.concept for c in design.cells() if design.methods[c.method].edits):
        captured = capture(design, design.concepts[name], runner)
        outcomes += fit_concept(design, name, captured, runner)
        planes |= {(name, layer): Plane.of(activations) for layer, activations in captured.items()}
    return outcomes, planes


def _seeds(study: Study) -> dict[str, object]:
    return {"generation": study.seed, "splits": [study.seed + index for index in range(study.splits)]}


def _facts(design: Design) -> RunFacts:
    methods = design.methods
    return RunFacts(
        judge=", ".join(dict.fromkeys(judge.name for judge in design.judges.values())),
        seed=design.study.seed,
        layers=design.layers,
        concepts={name: ConceptFacts.of(concept) for name, concept in design.concepts.items()},
        trained={
            f"{need} at layer {layer}": spec.revision
            for layer, resources in design.resources.items()
            for need, spec in resources.items()
        },
        offset_free={
            method.variant_of: name
            for name, method in methods.items()
            if method.variant_of in methods and method.variant_of and methods[method.variant_of].affine
        },
    )


def _save_geometries(design: Design, tested: Sequence[Condition], folder: RunFolder) -> None:
    steerings = {folder.path / c.steering.file: c.steering for c in tested if c.steering}
    for path, steering in steerings.items():
        notes = {
            "model": design.model.name,
            "revision": design.model.revision,
            "sigma": steering.fitted.sigma,
        }
        notes |= asdict(steering.fitted.slot.cell) | {
            "layer": steering.setting.layer,
            "alpha": steering.alpha,
        }
        with replacing(path) as scratch:
            save_geometry(steering.fitted.geometry, scratch, notes)
    # Those of an earlier version of the study file would pass for this one's.
    for stale in set(folder.path.glob("geometries/*/*/*.safetensors")) - steerings.keys():
        stale.unlink()


def _split_table(design: Design) -> pd.DataFrame:
    rows = []
    for concept, kind, index in dict.fromkeys((c.concept, c.split_kind, c.split) for c in design.cells()):
        split = design.split(concept, kind, index)
        place = {"concept": concept, "split_kind": kind, "split": index}
        rows += [place | {"instance": name, "held_out": False} for name in split.train]
        rows += [place | {"instance": name, "held_out": True} for name in split.held_out]
    return as_table("splits", rows)


def _inapplicable_table(outcomes: Sequence[Inapplicable]) -> pd.DataFrame:
    rows = [
        asdict(o.slot.cell) | {"layer": o.slot.layer, "rank": o.slot.rank, "reason": o.reason}
        for o in outcomes
    ]
    return as_table("not_applicable", rows)


def _projection_table(design: Design, tested: Sequence[Condition], planes: Planes) -> pd.DataFrame:
    rows = [
        row
        for c in tested
        if c.steering and c.chosen and c.cell.split == 0
        for row in planes[c.cell.concept, c.steering.setting.layer].rows(
            c.steering.fitted, design.split(c.cell.concept, c.cell.split_kind, 0)
        )
    ]
    return as_table("projections", rows)
