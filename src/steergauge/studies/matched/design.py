"""A study with its names looked up and its settings checked against the model, before any weights load."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from steergauge.data.behaviour import load_pool
from steergauge.data.utility import Task, load_task
from steergauge.engine.checkpoint import read_config
from steergauge.engine.prompts import Prompter
from steergauge.engine.spec import ModelSpec
from steergauge.errors import UserError, unknown_name
from steergauge.sae import SaeSpec
from steergauge.studies.matched.doses import Contrast, Own
from steergauge.studies.matched.panel import Panel
from steergauge.studies.matched.plugins import Function
from steergauge.studies.matched.settings import Study
from steergauge.studies.matched.splits import Prompt, spread

DENSE = ("dense-all-layers", "dense-same-layer", "dense-projected", "dense-random")
"""The built-in removals that have a strength, and so can be swept or solved for."""
_OTHERS = (
    "unsteered", "sae-ablate", "sae-random", "sae-random-active", "dense-ablate", "dense-add", "sae-amplify",
)  # fmt: skip

# Rows longer than this come fewer to a batch, so that its memory stays about the same.
_ROW_TOKENS = 128


@dataclass(frozen=True)
class Exam:
    """One split's sample of a utility task."""

    task: Task
    max_new_tokens: int
    batch_size: int


@dataclass(frozen=True)
class Design:
    study: Study
    model: ModelSpec
    sae: SaeSpec
    scan_saes: tuple[SaeSpec, ...]
    """Those of the layer scan, but for the study's own."""
    panel: Panel
    edits: Mapping[str, Function]
    candidates: tuple[Prompt, ...]
    batch_size: int
    exams: Mapping[int, tuple[Exam, ...]]
    """By seed."""

    @classmethod
    def of(cls, study: Study) -> "Design":
        _check_method_names(study)
        panel, candidates, model = Panel.of(study), _candidates(study), study.model_spec()
        sae = study.sae.resolve(model, study.layer)
        scan_saes = tuple(each.resolve(model, layer) for layer, each in study.diagnostics.saes.items())
        _check_features(study, sae, scan_saes)
        for layer in study.diagnostics.layers:
            model.check_layer(layer)
        sizer = _Sizer(study, model)
        edits = {name: Function.named(edit.function, edit.files) for name, edit in study.edits.items()}
        for name, function in edits.items():
            sizer.try_edit(function, sae.layer, study.edits[name].start)
        texts = [prompt.text for prompt in candidates]
        batch_size = sizer.batch_size(study.behaviour.prompts, texts, study.max_new_tokens, chat=True)
        exams = {seed: tuple(sizer.exam(name, seed) for name in study.utility) for seed in study.seeds}
        return cls(study, model, sae, scan_saes, panel, edits, candidates, batch_size, exams)

    def diagnoses(self, seed: int) -> bool:
        return seed in self.study.seeds[: self.study.diagnostics.splits]


def _check_method_names(study: Study) -> None:
    for name in study.edits:
        if name in DENSE or name in _OTHERS:
            raise UserError(f"'{name}' under 'edits' is the name of a built-in method. Choose another.")
    valid = (*DENSE, *study.edits)
    listed = {
        "sweeps": tuple(study.sweeps),
        "matching.perturbation": study.matching.perturbation,
        "matching.target": study.matching.target,
    }
    for key, names in listed.items():
        for name in names:
            if name not in valid:
                raise unknown_name(f"method under '{key}'", name, valid)
    for name, edit in study.edits.items():
        if not edit.reference and not any(name in names for names in listed.values()):
            raise UserError(
                f"The edit '{name}' would never run. Give it 'reference' strengths, or list it under "
                f"one of: {', '.join(listed)}."
            )


def _candidates(study: Study) -> tuple[Prompt, ...]:
    """One sample for all the seeds: decoding is greedy, so a prompt's class does not depend on the seed."""
    pool = [Prompt(request.text, request.template) for request in load_pool(study.behaviour.prompts)]
    counts = study.prompts
    needed = sum(map(sum, counts.sizes.values()))
    if min(len(pool), counts.candidates) < needed:
        raise UserError(
            f"The parts under 'prompts' need {needed} prompts in all, but {study.behaviour.prompts} has "
            f"{len(pool)} and prompts.candidates is {counts.candidates}. Raise those, or lower the parts."
        )
    if (templates := len({prompt.cluster for prompt in pool})) < len(counts.sizes):
        raise UserError(
            f"{study.behaviour.prompts} names {templates} template(s), and fitting, calibration and test "
            "prompts may share none. Name at least three, or remove the 'template' column."
        )
    return spread(sorted(pool, key=lambda prompt: prompt.id), np.random.default_rng(0))[: counts.candidates]


def _check_features(study: Study, sae: SaeSpec, scan_saes: Iterable[SaeSpec]) -> None:
    if study.ranked > sae.size:
        raise UserError(
            f"The study asks for the top {study.ranked:,} features, and the SAE has {sae.size:,}. "
            "Lower 'k', or the count under 'controls', 'injection' or 'diagnostics'."
        )
    if 2 * (drawn := max(study.control_k, default=0)) > sae.size:
        raise UserError(
            f"A control draws {drawn:,} features from outside the top {drawn:,}, and the SAE has only "
            f"{sae.size:,}. Set controls.k to at most [{sae.size // 2}]."
        )
    for other in scan_saes:
        if other.layer == sae.layer:
            raise UserError(f"The scan uses the study's own SAE at layer {sae.layer}. Remove that entry.")
        if study.scan_k > other.size:
            raise UserError(
                f"The layer scan ablates {study.scan_k:,} features, and the SAE at layer {other.layer} has "
                f"{other.size:,}. Lower diagnostics.k."
            )


class _Sizer:
    """Checks that prompts and edits fit the model, with its tokenizer and configuration alone."""

    def __init__(self, study: Study, model: ModelSpec) -> None:
        self.study, self.model = study, model
        tokenizer, config = model.tokenizer(), read_config(model.name, model.revision).get_text_config()
        self.prompters = {chat: Prompter(tokenizer, config, chat) for chat in (False, True)}

    def batch_size(self, source: str, prompts: Iterable[str], new_tokens: int, *, chat: bool) -> int:
        prompter = self.prompters[chat]
        longest = max(len(prompter.prompt(prompt)) for prompt in prompts) + new_tokens
        try:
            prompter.check_length(longest)
        except UserError as error:
            raise UserError(f"In {source}: {error}") from None
        rows = self.study.batch_size or (1024 if self.model.device.startswith("cuda") else 192)
        return max(1, rows * _ROW_TOKENS // max(_ROW_TOKENS, longest))

    def exam(self, name: str, seed: int) -> Exam:
        given = self.study.utility[name]
        task = load_task(name, file=given.file, limit=given.items, seed=seed, shots_file=given.shots_file)
        new_tokens = 0 if task.scoring == "choice" else task.max_new_tokens or self.study.max_new_tokens
        prompts = [item.prompt for item in task.items]
        return Exam(task, new_tokens, self.batch_size(name, prompts, new_tokens, chat=task.chat))

    def try_edit(self, function: Function, layer: int, strength: float) -> None:
        directions = np.random.default_rng(0).normal(size=(self.model.layers, self.model.width))
        edit = Own(function, Contrast(directions.astype(np.float32), layer, 0)).edit(strength)
        try:
            self.prompters[False].rows([[0]], [edit])
        except UserError as error:
            raise UserError(f"In the edit from {function}: {error}") from None
