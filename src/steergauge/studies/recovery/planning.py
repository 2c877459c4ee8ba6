"""Check a study and count its work, without loading weights."""

from steergauge.judges.catalog import calls_per_output, unavailable
from steergauge.studies.recovery.design import Cell, Design
from steergauge.studies.recovery.settings import Study
from steergauge.studies.settings import Plan


def plan(study: Study) -> Plan:
    design = Design.of(study)
    cells = design.cells()
    edited = [cell for cell in cells if design.methods[cell.method].edits]
    steered = sum(_outputs(design, cell) for cell in edited)
    # Without an edit the kind of split plays no part, and without a request nor does the concept.
    baselines = [cell for cell in cells if not design.methods[cell.method].edits]
    judged = {(cell.method, cell.concept, cell.split) for cell in baselines}
    generated = {
        (method, concept if design.methods[method].steering == "prompt" else None, split)
        for method, concept, split in judged
    }
    generations = steered + len(generated) * study.test.outputs
    judge = next(iter(design.judges.values()))
    return Plan(
        model=design.model,
        generations=generations,
        new_tokens=generations * study.max_new_tokens,
        judge_calls=(steered + len(judged) * study.test.outputs) * calls_per_output(judge),
        notes=tuple(
            _notes(design, fits=sum(len(design.ranks(cell)) * len(design.layers) for cell in edited))
        ),
        gated=study.judge.gated,
        unavailable=tuple(filter(None, [unavailable(judge)])),
    )


def _outputs(design: Design, cell: Cell) -> int:
    study, swept = design.study, design.swept_ranks(cell)
    tuned = sum(design.needs_validation(cell, rank) for rank in design.ranks(cell))
    settings = tuned * len(design.layers) * len(design.alphas(cell))
    tests = len(swept) + any(rank not in swept for rank in design.competing_ranks(cell))
    return settings * study.validation.outputs + tests * study.test.outputs


def _notes(design: Design, fits: int) -> list[str]:
    study = design.study
    notes = [
        f"Fits {fits:,} geometries at layer {', '.join(map(str, design.layers))}. "
        "One that turns out not to apply generates nothing.",
        f"Each method is tested on {study.test.outputs:,} outputs a split.",
    ]
    needs = design.resources[design.layers[0]]
    if "sae" in needs and not study.sae.pretrained:
        notes.append(
            "Trains a small SAE for each layer, unless it is cached. `sae.release` names a released one."
        )
    if "mixture" in needs and study.mfa.checkpoint is None:
        notes.append("Trains a mixture of factor analysers for each layer, unless it is cached.")
    if study.splits == 1:
        notes.append("One split gives no intervals.")
    if study.temperature == 0:
        notes.append("At temperature 0, a method that samples no point gives one output a prompt.")
    return notes
