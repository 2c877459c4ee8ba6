"""Check a study and count its work, without loading weights."""

from steergauge.data.behaviour import HubPool
from steergauge.data.hub import GATED
from steergauge.matched.counting import count_work, injections, removals
from steergauge.matched.design import Design
from steergauge.matched.settings import Study
from steergauge.pipeline.settings import Plan


def plan(study: Study) -> Plan:
    design = Design.of(study)
    tasks = [sample.task for sample in design.task_samples[study.seeds[0]]]
    work = count_work(study, design.sae.layer, tasks, _candidates(design))
    gated = [name for each in design.judges.both for name in each.settings.gated]
    if isinstance(pool := study.behaviour.prompts, HubPool) and pool.dataset in GATED:
        gated.append(pool.dataset)
    return Plan(
        design.model,
        work.generations,
        work.new_tokens,
        work.judge_calls,
        tuple(_notes(design)),
        tuple(gated),
        design.unavailable,
    )


def _candidates(design: Design) -> int:
    return len(design.candidates) or design.study.prompts.candidates


def _notes(design: Design) -> list[str]:
    study, sae = design.study, design.sae
    notes = [
        f"Prescreens {_candidates(design):,} prompts, then runs up to {removals(study).total()} removals "
        f"and {injections(study)} injections on each of {len(study.seeds)} split(s).",
        "The counts suppose that every match is found, and takes every round to solve.",
        f"The SAE is {sae.name}, at layer {sae.layer}.",
    ]
    if not study.sae.pretrained:
        notes.append("It is trained first, unless it is in the cache.")
    if max(study.k) >= design.model.width:
        notes.append(
            f"From k={design.model.width:,}, the model's width, dense-projected can equal dense-same-layer."
        )
    if design.candidates and all(prompt.template is None for prompt in design.candidates):
        notes.append("The prompts name no templates, so near-copies may fall on both sides of a split.")
    return notes
