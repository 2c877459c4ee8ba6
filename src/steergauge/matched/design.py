"""A study with its names looked up and its settings checked against the model, before any weights load.

What the hub will not serve is noted and passed over, so that the rest can still be checked and counted.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steergauge.data.behaviour import Request
from steergauge.data.utility import Task, load_task, outline_task
from steergauge.engine.prompts import Prompter
from steergauge.engine.spec import ModelSpec
from steergauge.errors import Unavailable, UserError, unknown_name
from steergauge.judges.catalog import gate_judge, unavailable
from steergauge.matched.behaviour import ResolvedBehaviour
from steergauge.matched.counting import check_size
from steergauge.matched.edits import Contrast, UserEdit
from steergauge.matched.judges import Judges
from steergauge.matched.methods import METHODS, EditMethod, own_method
from steergauge.matched.schema import UNSTEERED
from steergauge.matched.settings import OwnEdit, Study, UtilityTask
from steergauge.matched.splits import Prompt, spread
from steergauge.plugins import Function
from steergauge.sae import SaeSpec

# Rows longer than this come fewer to a batch, so that its memory stays about the same.
_ROW_TOKENS = 128


@dataclass(frozen=True)
class TaskSample:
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
    behaviour: str
    judges: Judges
    edits: Mapping[str, UserEdit]
    candidates: tuple[Prompt, ...]
    batch_size: int
    task_samples: Mapping[int, tuple[TaskSample, ...]]
    """By seed."""
    unavailable: tuple[str, ...]
    """Why the judges, SAEs or data cannot be had now. With any, the design is good for counting only."""

    @cached_property
    def methods(self) -> dict[str, EditMethod]:
        own = {
            name: own_method(name, edit, self.study.edits[name].start) for name, edit in self.edits.items()
        }
        return METHODS | own

    @classmethod
    def of(cls, study: Study) -> "Design":
        _check_method_names(study)
        missing: list[str | None] = []
        behaviour, model = ResolvedBehaviour.of(study.behaviour), study.model_spec()
        judges = Judges.of(gate_judge(study.gate, study.coherence), behaviour.judge, behaviour.second_judge)
        candidates: tuple[Prompt, ...] = ()
        try:
            candidates = _candidates(study, behaviour.load_pool(), behaviour.source)
        except Unavailable as error:
            missing.append(str(error))
        tasks = [_task(name, given, missing) for name, given in study.utility.items()]
        sae = study.sae.resolve(model, study.layer)
        check_size(study, sae.layer, tasks)
        scan_saes = tuple(each.resolve(model, layer) for layer, each in study.diagnostics.saes.items())
        _check_features(study, sae, scan_saes)
        for layer in study.diagnostics.layers:
            model.check_layer(layer)
        sizer = _Sizer(study, model)
        edits = {name: _user_edit(given, model) for name, given in study.edits.items()}
        for name, edit in edits.items():
            sizer.try_edit(edit, sae.layer, study.edits[name].start)
        texts = [prompt.text for prompt in candidates]
        rows = sizer.batch_size(behaviour.source, texts, study.max_new_tokens, chat=True)
        samples = {seed: tuple(sizer.sample(task, seed) for task in tasks) for seed in study.seeds}
        missing += [each.unavailable for each in (sae, *scan_saes)]
        missing += [unavailable(each.judge) for each in judges.both]
        reasons = tuple(dict.fromkeys(filter(None, missing)))
        return cls(
            study, model, sae, scan_saes, behaviour.name, judges, edits, candidates, rows, samples, reasons
        )


def _check_method_names(study: Study) -> None:
    for name in study.edits:
        if name in METHODS or name == UNSTEERED:
            raise UserError(f"'{name}' under 'edits' is the name of a built-in method. Choose another.")
    controls = [name for name, method in METHODS.items() if method.use == "control"]
    if unknown := [name for name in study.controls.methods if name not in controls]:
        raise unknown_name("method under 'controls.methods'", unknown[0], controls)
    valid = [*(name for name, method in METHODS.items() if method.use == "baseline"), *study.edits]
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


def _task(name: str, given: UtilityTask, missing: list[str | None]) -> Task:
    try:
        return load_task(name, file=given.file, shots_file=given.shots_file)
    except Unavailable as error:
        missing.append(str(error))
        return outline_task(name)


def _user_edit(given: OwnEdit, model: ModelSpec) -> UserEdit:
    if given.vector:
        return UserEdit(given.vector.resolve(model))
    files = tuple(path.expanduser().absolute() for path in given.files)
    return UserEdit(Function.named(str(given.function), files, kind="edits"), files)


def _candidates(study: Study, requests: Sequence[Request], source: str) -> tuple[Prompt, ...]:
    """One sample for all the seeds: decoding is greedy, so a prompt's class does not depend on the seed."""
    pool = [Prompt(request.text, request.template) for request in requests]
    counts = study.prompts
    needed = sum(map(sum, counts.sizes.values()))
    if min(len(pool), counts.candidates) < needed:
        raise UserError(
            f"The parts under 'prompts' need {needed} prompts in all, but {source} has "
            f"{len(pool)} and prompts.candidates is {counts.candidates}. Raise those, or lower the parts."
        )
    if (templates := len({prompt.cluster for prompt in pool})) < len(counts.sizes):
        raise UserError(
            f"{source} names {templates} template(s), and fitting, calibration and test "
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
        self.config = model.config().get_text_config()
        self.tokenizer = None if model.unavailable else model.tokenizer()

    def batch_size(self, source: str, prompts: Iterable[str], new_tokens: int, *, chat: bool) -> int:
        known = self.tokenizer is not None
        prompter = Prompter(self.tokenizer, self.config, chat and known, self.model.thinking)
        lengths = (len(prompter.prompt(prompt)) for prompt in prompts if known)
        longest = max(lengths, default=0) + new_tokens
        try:
            prompter.check_length(longest)
        except UserError as error:
            raise UserError(f"In {source}: {error}") from None
        rows = self.study.batch_size or (1024 if self.model.device.startswith("cuda") else 192)
        return max(1, rows * _ROW_TOKENS // max(_ROW_TOKENS, longest))

    def sample(self, whole: Task, seed: int) -> TaskSample:
        task = whole.sample(self.study.utility[whole.name].items, seed)
        new_tokens = 0 if task.scoring == "choice" else task.max_new_tokens or self.study.max_new_tokens
        prompts = [item.prompt for item in task.items]
        return TaskSample(task, new_tokens, self.batch_size(task.name, prompts, new_tokens, chat=task.chat))

    def try_edit(self, given: UserEdit, layer: int, strength: float) -> None:
        directions = np.random.default_rng(0).normal(size=(self.model.layers, self.model.width))
        edit = given.fitted(Contrast(directions.astype(np.float32), layer, 0)).edit(strength)
        try:
            Prompter(self.tokenizer, self.config, chat=False).rows([[0]], [edit])
        except UserError as error:
            raise UserError(f"In the edit from {given.source}: {error}") from None
