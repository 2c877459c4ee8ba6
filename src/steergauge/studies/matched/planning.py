"""Check a study and count its work, without loading weights."""

from collections import Counter

from steergauge.studies.matched.design import Design
from steergauge.studies.matched.settings import Study
from steergauge.studies.settings import Plan


def plan(study: Study) -> Plan:
    design = Design.of(study)
    counts, references = study.prompts, _references(study)
    # Each round of solving tries at most one strength for each pair.
    solving = _pairs(study, study.matching.target) * study.matching.rounds
    calibration = (solving + references) * counts.calibration_shown if study.matching.target else 0
    generations = len(design.candidates) + len(study.seeds) * calibration
    judge_calls, new_tokens = 2 * generations, generations * study.max_new_tokens
    for seed in study.seeds:
        removals, diagnostics, injections = _removals(study), Counter[str](), _injections(study)
        if design.diagnoses(seed):
            diagnostics = _diagnostics(design)
        tested = (
            (1 + removals.total()) * counts.test_shown
            + (injections and 1 + injections) * counts.test_not_shown
            + diagnostics.total() * min(study.diagnostics.prompts or counts.test_shown, counts.test_shown)
        )
        generations += tested
        judge_calls += 3 * tested
        new_tokens += tested * study.max_new_tokens
        by_role = removals + diagnostics + Counter(sweep=injections)
        for exam in (exam for exam in design.exams[seed] if exam.max_new_tokens):
            scored = 1 + sum(by_role[role] for role in study.utility[exam.task.name].roles)
            rows = scored * len(exam.task.items)
            generations += rows
            judge_calls += rows if exam.task.scoring == "number" else 2 * rows
            new_tokens += rows * exam.max_new_tokens
    return Plan(design.model, generations, new_tokens, judge_calls, tuple(_notes(design)))


def _references(study: Study) -> int:
    return len(study.k) + sum(len(edit.reference) for edit in study.edits.values())


def _pairs(study: Study, baselines: tuple[str, ...]) -> int:
    """A user's edit is not matched to itself, and has no features to project on."""
    own = (
        len(e.reference) * len(set(baselines) - {name, "dense-projected"}) for name, e in study.edits.items()
    )
    return len(study.k) * len(baselines) + sum(own)


def _removals(study: Study) -> Counter[str]:
    """How many conditions have each role, if every match is found."""
    swept = 0
    for name, strengths in study.sweeps.items():
        run_already = study.edits[name].reference if name in study.edits else ()
        swept += len(set(strengths) - set(run_already)) * (len(study.k) if name == "dense-projected" else 1)
    return Counter(
        reference=_references(study),
        matched=_pairs(study, study.matching.perturbation) + _pairs(study, study.matching.target),
        control=sum(1 if name == "dense-ablate" else len(study.control_k) for name in study.controls.methods),
        sweep=swept,
    )


def _injections(study: Study) -> int:
    return len(study.injection.gamma) + len(study.injection_k) * len(study.injection.factor)


def _diagnostics(design: Design) -> Counter[str]:
    given = design.study.diagnostics
    dense = len({*given.layers, design.sae.layer}) if given.layers else 0
    ablated = len(given.saes) + 1 if given.saes else 0
    return Counter({"layer-scan": dense + ablated, "single-feature": given.single_features})


def _notes(design: Design) -> list[str]:
    study, sae = design.study, design.sae
    notes = [
        f"Prescreens {len(design.candidates):,} prompts, then runs up to {_removals(study).total()} removals "
        f"and {_injections(study)} injections on each of {len(study.seeds)} split(s).",
        "The counts suppose that every match is found, and takes every round to solve.",
        f"The SAE is {sae.name}, at layer {sae.layer}.",
    ]
    if not study.sae.pretrained:
        notes.append("It is trained first, unless it is in the cache.")
    if max(study.k) >= design.model.width:
        notes.append(
            f"From k={design.model.width:,}, the model's width, dense-projected can equal dense-same-layer."
        )
    if all(prompt.template is None for prompt in design.candidates):
        notes.append("The prompts name no templates, so near-copies may fall on both sides of a split.")
    return notes
