"""How much work a study is, supposing that every match is found and takes every round to solve."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from steergauge.data.utility import Task
from steergauge.errors import UserError
from steergauge.matched.methods import METHODS
from steergauge.matched.settings import Study

MAX_ROWS = 2_000_000
"""Of test replies and utility items together, which a report holds in memory."""


@dataclass
class Work:
    rows: int = 0
    generations: int = 0
    new_tokens: int = 0
    judge_calls: int = 0

    def generate(self, replies: int, tokens: int, judges: int) -> None:
        self.generations += replies
        self.new_tokens += replies * tokens
        self.judge_calls += replies * judges


def count_work(study: Study, layer: int, tasks: Sequence[Task], candidates: int) -> Work:
    counts, work = study.prompts, Work()
    work.generate(candidates, study.max_new_tokens, judges=2)
    for seed in study.seeds:
        if study.matching.target:
            # Each round of solving tries at most one strength for each pair.
            tries = _references(study) + _pairs(study, study.matching.target) * study.matching.rounds
            work.generate(tries * counts.calibration_shown, study.max_new_tokens, judges=2)
        removed, injected = removals(study), injections(study)
        diagnostics = _diagnostics(study, layer) if study.diagnoses(seed) else Counter[str]()
        tested = (
            (1 + removed.total()) * counts.test_shown
            + (injected and 1 + injected) * counts.test_not_shown
            + diagnostics.total() * min(study.diagnostics.prompts or counts.test_shown, counts.test_shown)
        )
        work.rows += tested
        work.generate(tested, study.max_new_tokens, judges=3)
        by_role = removed + diagnostics + Counter(sweep=injected)
        for task in tasks:
            given = study.utility[task.name]
            rows = (1 + sum(by_role[role] for role in given.roles)) * len(task.items[: given.items])
            work.rows += rows
            if task.scoring != "choice":
                judges = 1 if task.scoring == "number" else 2
                work.generate(rows, task.max_new_tokens or study.max_new_tokens, judges)
    return work


def check_size(study: Study, layer: int, tasks: Sequence[Task]) -> None:
    if (rows := count_work(study, layer, tasks, 0).rows) > MAX_ROWS:
        raise UserError(
            f"The study could store {rows:,} replies and utility items, and the limit is {MAX_ROWS:,}. "
            "Give each utility task fewer 'items' or 'roles', or use fewer 'k', baselines or seeds."
        )


def removals(study: Study) -> Counter[str]:
    """How many conditions have each role."""
    return Counter(
        reference=_references(study),
        matched=_pairs(study, study.matching.perturbation) + _pairs(study, study.matching.target),
        control=sum(len(study.control_k) if _takes_k(name) else 1 for name in study.controls.methods),
        sweep=sum(len(study.swept(name)) * (len(study.k) if _takes_k(name) else 1) for name in study.sweeps),
    )


def _takes_k(name: str) -> bool:
    return name in METHODS and METHODS[name].takes_k


def injections(study: Study) -> int:
    return len(study.injection.gamma) + len(study.injection_k) * len(study.injection.factor)


def _references(study: Study) -> int:
    return len(study.k) + sum(len(edit.reference) for edit in study.edits.values())


def _pairs(study: Study, baselines: tuple[str, ...]) -> int:
    """A user's edit is not matched to itself, and has no features to project on."""
    without_k = {name for name in baselines if not _takes_k(name)}
    own = (len(edit.reference) * len(without_k - {name}) for name, edit in study.edits.items())
    return len(study.k) * len(baselines) + sum(own)


def _diagnostics(study: Study, layer: int) -> Counter[str]:
    given = study.diagnostics
    dense = len({*given.layers, layer}) if given.layers else 0
    ablated = len(given.saes) + 1 if given.saes else 0
    return Counter({"layer-scan": dense + ablated, "single-feature": given.single_features})
