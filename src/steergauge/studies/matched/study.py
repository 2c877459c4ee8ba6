"""Prescreen, then for each seed fit, match and test, and store the tables."""

import logging
from dataclasses import asdict, replace

import pandas as pd

from steergauge.analysis.matched import schema
from steergauge.errors import Unavailable
from steergauge.executors.runner import Runner
from steergauge.judges.catalog import describe
from steergauge.store.folder import RunFolder
from steergauge.store.keys import fingerprint
from steergauge.studies.matched import conditions, evaluation
from steergauge.studies.matched.bench import Bench
from steergauge.studies.matched.conditions import Condition
from steergauge.studies.matched.design import Design
from steergauge.studies.matched.evaluation import Stage
from steergauge.studies.matched.fitting import CheckSae
from steergauge.studies.matched.matching import Matcher
from steergauge.studies.matched.methods import Methods
from steergauge.studies.matched.screening import Screening, prescreen
from steergauge.studies.matched.settings import Study
from steergauge.studies.matched.splits import Split, make_split
from steergauge.studies.matched.tables import Findings, write_splits

logger = logging.getLogger(__name__)


def run(study: Study, folder: RunFolder, runner: Runner) -> None:
    design = Design.of(study)
    if design.unavailable:
        raise Unavailable("\n".join(design.unavailable))
    bench = Bench(design, runner)
    screening = prescreen(bench)
    # Every split is made before the SAE is fetched or trained, so that too few prompts are found early.
    splits = [make_split(screening.classes, study.prompts.sizes, seed) for seed in study.seeds]
    design = replace(
        design, sae=design.sae.prepare(), scan_saes=tuple(sae.prepare() for sae in design.scan_saes)
    )
    bench = replace(bench, design=design)
    health = _sae_health(bench, screening, splits[0])
    write_splits(folder, (_run_split(bench, screening, split) for split in splits), study.matching)
    folder.write_table(schema.SAE_HEALTH.name, health)
    folder.write_table(schema.TASKS.name, _tasks(design))
    folder.update_manifest(matched=asdict(_facts(bench, screening)))
    _record(folder, bench)


def _run_split(bench: Bench, screening: Screening, split: Split) -> Findings:
    design, methods = bench.design, Methods(bench, screening, split)
    references = conditions.references(methods)
    matches = Matcher(bench, methods, "perturbation").solve(references)
    matches += Matcher(bench, methods, "target").solve(references)
    bench.tally.check()
    removals = [
        Condition("unsteered", "unsteered"),
        *references,
        *(match.condition() for match in matches if match.solution.solved),
        *conditions.controls(methods),
        *conditions.sweeps(methods),
    ]
    stages = [
        Stage(f"{methods.label}, removal", removals, split.test.shown),
        Stage(f"{methods.label}, injection", conditions.injections(methods), split.test.not_shown),
    ]
    if design.study.diagnoses(split.seed):
        few = split.test.shown[: design.study.diagnostics.prompts]
        stages += [Stage(f"{methods.label}, diagnostics", g, few) for g in conditions.diagnostics(methods)]
    generated, utility = [], []
    for stage in (stage for stage in stages if stage.conditions):
        generated.append((stage, evaluation.examples(bench, stage, screening)))
        for exam in design.exams[split.seed]:
            roles = design.study.utility[exam.task.name].roles
            if scored := [c for c in stage.conditions if c is removals[0] or (c.dose and c.role in roles)]:
                utility.append(evaluation.utility(bench, stage.what, scored, exam))
    examples = evaluation.judged(bench, generated)
    bench.tally.check()
    everything = [condition for stage in stages for condition in stage.conditions]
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


def _facts(bench: Bench, screening: Screening) -> schema.Facts:
    design, study, panel = bench.design, bench.design.study, bench.design.panel
    return schema.Facts(
        behaviour=design.behaviour,
        primary_judge=panel.primary.name,
        second_judge=panel.second.name,
        measure=study.matching.measure,
        width=design.model.width,
        candidates=len(design.candidates),
        shown=len(screening.classes.shown),
        not_shown=len(screening.classes.not_shown),
        failures={judge: dict(reasons) for judge, reasons in bench.tally.failures.items() if reasons},
        **study.verdicts.model_dump(),
    )


def _record(folder: RunFolder, bench: Bench) -> None:
    design, study, panel = bench.design, bench.design.study, bench.design.panel
    folder.update_manifest(
        seeds=list(study.seeds),
        prompts=fingerprint(design.candidates),
        judges={seat.name: describe(seat.judge) for seat in panel.seats},
        judge_tokens=dict(bench.tally.tokens),
        coherence=asdict(panel.gate),
        edits={name: fingerprint(edit.source) for name, edit in design.edits.items()},
        saes=[
            {"name": sae.name, "layer": sae.layer, "revision": sae.revision}
            for sae in (design.sae, *design.scan_saes)
        ],
    )
