"""Prescreen, then for each seed fit, match and test, and store the tables."""

import logging
from dataclasses import asdict, replace
from functools import partial

import pandas as pd

from steergauge.errors import Unavailable
from steergauge.executors.runner import Runner
from steergauge.judges.catalog import describe
from steergauge.matched import schema
from steergauge.matched.analysis.cautions import unhealthy_saes
from steergauge.matched.behaviour.judges import Tally
from steergauge.matched.behaviour.splits import PromptSplit
from steergauge.matched.methods.fitting import CheckSae, MeasureNorms
from steergauge.matched.settings import Study
from steergauge.matched.setup.design import Design
from steergauge.matched.stages.evaluator import Evaluator
from steergauge.matched.stages.screening import neutral_text, prescreen
from steergauge.matched.stages.search import search
from steergauge.matched.stages.split_run import run_split
from steergauge.matched.stages.tables import write_splits
from steergauge.matched.stages.writing import written
from steergauge.store.folder import RunFolder
from steergauge.store.keys import fingerprint

logger = logging.getLogger(__name__)


def run(study: Study, folder: RunFolder, runner: Runner) -> None:
    design = Design.of(study)
    if design.unavailable:
        raise Unavailable("\n".join(design.unavailable))
    for note in study.matching.notes:
        logger.info(note)
    for caution in design.cautions:
        logger.warning(caution)
    evaluator = Evaluator(
        design.model, runner, design.judges, design.batch_size, study.max_new_tokens, study.matching.size
    )
    source = written(design, evaluator, folder) if design.writer else design.source
    source = source.screened(partial(prescreen, evaluator)).read_by(design.model)
    for caution in (each for each in source.cautions if each not in design.cautions):
        logger.warning(caution)
    # Every split is made before the SAE is fetched or trained, so that too few prompts are found early.
    splits, design = [source.split(seed) for seed in study.seeds], replace(design, source=source)
    neutral, searched = neutral_text(evaluator, design.neutral, study.neutral_tokens), schema.SEARCH.frame()
    if study.layer == "auto" or study.finds_level:
        found_study, searched = search(study, design, evaluator, splits[0], neutral, _facts(design, Tally()))
        design = replace(Design.of(found_study), source=source)
    design = replace(design, saes={layer: sae.prepare() for layer, sae in design.saes.items()})
    health = _sae_health(design, runner, splits[0])
    facts = {}
    if neutral:
        (found,) = runner.run("Measuring activation norms", [MeasureNorms(design.model, neutral)])
        facts = {
            "norms": found.values["norms"].tolist(),
            "neutral_tokens": sum(len(t.reply) for t in neutral),
        }
    write_splits(
        folder, (run_split(design, evaluator, split, neutral, _facts(design, Tally())) for split in splits)
    )
    schema.SAE_HEALTH.write(folder, health)
    schema.SEARCH.write(folder, searched)
    schema.TASKS.write(folder, _tasks(design))
    folder.update_manifest(matched=asdict(_facts(design, evaluator.tally)) | facts)
    _record(folder, design, evaluator.tally)


def _sae_health(design: Design, runner: Runner, split: PromptSplit) -> pd.DataFrame:
    if not (saes := design.saes.values()):
        return schema.SAE_HEALTH.frame()
    texts = design.source.transcripts(split.calibration.shown + split.calibration.not_shown)
    found = runner.run("Checking the SAE", [CheckSae(design.model, sae, texts) for sae in saes])
    table = pd.concat(
        schema.SAE_HEALTH.frame(row.assign(sae=sae.name)) for sae, row in zip(saes, found, strict=True)
    )
    for caution in unhealthy_saes(table):
        logger.warning(caution)
    return table


def _tasks(design: Design) -> pd.DataFrame:
    tasks = (sample.task for sample in design.task_samples[design.study.seeds[0]])
    return schema.TASKS.frame({"task": t.name, "items": len(t.items), "chance": t.chance} for t in tasks)


def _facts(design: Design, tally: Tally) -> schema.Facts:
    study, judges = design.study, design.judges
    return schema.Facts(
        behaviour=design.behaviour,
        primary_judge=judges.primary.name if judges.primary else None,
        second_judge=judges.second.name if judges.second else None,
        measure=study.matching.measure,
        width=design.model.width,
        **design.source.census._asdict(),
        failures={judge: dict(reasons) for judge, reasons in tally.failures.items() if reasons},
        methods={name: method.traits for name, method in design.methods.items()},
        by_level=bool(study.methods),
        goal=study.behaviour.goal,
        max_new_tokens=study.max_new_tokens,
        cautions=design.cautions,
        exact_rates=True,
        described=bool(study.behaviour.description),
        writer=design.writer.name if design.writer else None,
        must_answer=judges.must_answer,
        **study.verdicts.model_dump(),
    )


def _record(folder: RunFolder, design: Design, tally: Tally) -> None:
    study, judges = design.study, design.judges
    folder.update_manifest(
        seeds=list(study.seeds),
        prompts=fingerprint(design.source.contents),
        judges={each.name: describe(each.judge) for each in judges.both},
        instruction_judge={each.name: describe(each.judge) for each in filter(None, [judges.answering])},
        side_effect_judges={own.name: describe(own.judge.judge) for own in design.prompt_sets if own.judge},
        judge_tokens=dict(tally.tokens),
        gate={judges.gate.name: describe(judges.gate)},
        coherence=asdict(study.coherence),
        edits={name: fingerprint(getattr(edit, "source", edit)) for name, edit in design.edits.items()},
        saes=[{"name": s.name, "layer": s.layer, "revision": s.revision} for s in design.saes.values()],
    )
