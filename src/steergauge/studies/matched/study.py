"""Prescreen, then for each seed fit, match and test, and store the tables."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace

import pandas as pd

from steergauge.analysis.matched import schema
from steergauge.analysis.matched.run import Run
from steergauge.executors.runner import Runner
from steergauge.store.folder import RunFolder
from steergauge.store.keys import fingerprint
from steergauge.studies.matched import conditions, evaluation
from steergauge.studies.matched.bench import Bench
from steergauge.studies.matched.conditions import Condition
from steergauge.studies.matched.design import Design
from steergauge.studies.matched.fitting import CheckSae
from steergauge.studies.matched.matching import Matcher
from steergauge.studies.matched.methods import Methods
from steergauge.studies.matched.screening import Screening, prescreen
from steergauge.studies.matched.settings import Study
from steergauge.studies.matched.splits import Prompt, Split, make_split
from steergauge.studies.matched.tables import Findings, split_tables

logger = logging.getLogger(__name__)


def run(study: Study, folder: RunFolder, runner: Runner) -> None:
    design = Design.of(study)
    screening = prescreen(Bench(design, runner))
    # Every split is made before the SAE is fetched or trained, so that too few prompts are found early.
    splits = [make_split(screening.classes, study.prompts.sizes, seed) for seed in study.seeds]
    design = replace(
        design, sae=design.sae.prepare(), scan_saes=tuple(sae.prepare() for sae in design.scan_saes)
    )
    bench = Bench(design, runner)
    health = _sae_health(bench, screening, splits[0])
    by_split = [split_tables(_run_split(bench, screening, split), study.matching) for split in splits]

    tables = {name: pd.concat([each[name] for each in by_split], ignore_index=True) for name in by_split[0]}
    folder.write_table(schema.TEXT.name, tables.pop(schema.TEXT.name), private=True)
    Run(_facts(design, screening), tasks=_tasks(design), sae_health=health, **tables).write(folder)
    _record(folder, design)


def _run_split(bench: Bench, screening: Screening, split: Split) -> Findings:
    design, methods = bench.design, Methods(bench, screening, split)
    references = conditions.references(methods)
    matches = Matcher(bench, methods, "perturbation").solve(references)
    matches += Matcher(bench, methods, "target").solve(references)
    removals = [
        Condition("unsteered", "unsteered"),
        *references,
        *(match.condition() for match in matches if match.solution.solved),
        *conditions.controls(methods),
        *conditions.sweeps(methods),
    ]
    stages: list[tuple[str, Sequence[Condition], Sequence[Prompt]]] = [
        ("removal", removals, split.test.shown),
        ("injection", conditions.injections(methods), split.test.not_shown),
    ]
    if design.diagnoses(split.seed):
        few = split.test.shown[: design.study.diagnostics.prompts]
        stages += [("diagnostics", group, few) for group in conditions.diagnostics(methods)]
    examples, utility = [], []
    for name, group, prompts in stages:
        what = f"{methods.label}, {name}"
        if group:
            examples.append(evaluation.examples(bench, what, group, prompts, screening))
        for exam in design.exams[split.seed]:
            roles = design.study.utility[exam.task.name].roles
            if scored := [c for c in group if c is removals[0] or (c.dose and c.role in roles)]:
                utility.append(evaluation.utility(bench, what, scored, exam))
    everything = [condition for _, group, _ in stages for condition in group]
    return Findings(split, methods.ranking, everything, matches, examples, utility)


def _sae_health(bench: Bench, screening: Screening, split: Split) -> pd.DataFrame:
    design, texts = bench.design, screening.transcripts(split.calibration.shown + split.calibration.not_shown)
    saes = (design.sae, *design.scan_saes)
    found = bench.runner.run("Checking the SAE", [CheckSae(design.model, sae, texts) for sae in saes])
    table = pd.concat(
        schema.SAE_HEALTH.frame(row.assign(sae=sae.name)) for sae, row in zip(saes, found, strict=True)
    )
    for row in table.dropna(subset="warning").itertuples():
        logger.warning("At layer %d: %s", row.layer, row.warning)
    return table


def _tasks(design: Design) -> pd.DataFrame:
    tasks = (exam.task for exam in design.exams[design.study.seeds[0]])
    return schema.TASKS.frame({"task": t.name, "items": len(t.items), "chance": t.chance} for t in tasks)


def _facts(design: Design, screening: Screening) -> schema.Facts:
    study, panel = design.study, design.panel
    return schema.Facts(
        behaviour=study.behaviour.name,
        primary_judge=panel.primary.judge.name,
        second_judge=panel.second.judge.name,
        measure=study.matching.measure,
        width=design.model.width,
        candidates=len(design.candidates),
        shown=len(screening.classes.shown),
        not_shown=len(screening.classes.not_shown),
        **study.verdicts.model_dump(),
    )


def _record(folder: RunFolder, design: Design) -> None:
    study, panel = design.study, design.panel
    judges = (panel.primary.judge, panel.second.judge, panel.gate)
    folder.update_manifest(
        seeds=list(study.seeds),
        prompts=fingerprint(design.candidates),
        judges={judge.name: fingerprint(judge) for judge in judges},
        coherence=asdict(panel.gate),
        edits={name: function.digest for name, function in design.edits.items()},
        saes=[
            {"name": sae.name, "layer": sae.layer, "revision": sae.revision}
            for sae in (design.sae, *design.scan_saes)
        ],
    )
