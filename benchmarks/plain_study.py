"""PCA steering as a careful researcher would script it: transformers, a forward hook and a grid of α.

It takes from steergauge only what must be equal on both sides: the data, the rule for σ, the judge and the
scores' arithmetic. `python -m benchmarks.plain_study TASK.json RESULT.json`
"""

import json
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer

from steergauge.data.concepts import Concept, load_concept
from steergauge.geometry import AffineSubspace, calibrate_sigma
from steergauge.judges.catalog import rating_judge
from steergauge.judges.protocol import Exchange, Judge, Rating
from steergauge.judges.settings import JudgeSettings
from steergauge.stats.scores import diversity, harmonic_mean


@dataclass(frozen=True)
class Task:
    model: str
    dtype: str
    device: str
    concept: str
    split_kind: str
    splits: int
    layer: int
    rank: int
    validation: list[str]
    test: list[str]
    max_new_tokens: int
    temperature: float
    strengths: list[float]
    """Every α that may be chosen, in order."""
    coarse: list[int]
    """Those of the first grid, by index."""
    batch_size: int


def refine(score: Callable[[list[int]], Sequence[Any]], coarse: Sequence[int]) -> dict[int, Any]:
    """Score the coarse grid, then halve the gaps beside the best step until its neighbours are scored."""
    scores: dict[int, Any] = {}
    steps = list(coarse)
    while steps:
        scores |= zip(steps, score(steps), strict=True)
        best = max(scores, key=scores.__getitem__)
        below = max((step for step in scores if step < best), default=best)
        above = min((step for step in scores if step > best), default=best)
        steps = sorted({(below + best) // 2, (best + above) // 2} - set(scores))
    return scores


class Script:
    def __init__(self, task: Task, concept: Concept, judge: Judge[Rating]) -> None:
        self.task, self.concept, self.judge = task, concept, judge
        self.tokenizer = AutoTokenizer.from_pretrained(task.model, padding_side="left")
        self.model = AutoModelForCausalLM.from_pretrained(task.model, dtype=task.dtype).to(task.device)
        self.block = self.model.get_decoder().layers[task.layer]
        self.seconds: Counter[str] = Counter()
        self.rounds: list[float] = []
        """The seconds of each round of validation, and then of the test."""

    @torch.inference_mode()
    def run(self) -> dict[str, Any]:
        task = self.task
        torch.manual_seed(0)
        examples = self.concept.examples()
        with self._stage("capturing"):
            activations = self.capture([example.context for example in examples])
        instances = np.array([example.instance for example in examples])
        with self._stage("fitting"):
            splits = (self.concept.split(task.split_kind, seed) for seed in range(task.splits))
            fits = [self.fit(activations[np.isin(instances, split.train)], split.seed) for split in splits]

        def validate(steps: list[int]) -> list[tuple[float, float]]:
            scored = self.evaluate(fits, task.validation, [task.strengths[step] for step in steps])
            return [(scores["maxbench"], scores["axbench"]) for scores in scored]

        tried = refine(validate, task.coarse)
        alpha = task.strengths[max(tried, key=tried.__getitem__)]
        (scores,) = self.evaluate(fits, task.test, [alpha])
        return {
            "grid": [task.strengths[step] for step in sorted(tried)],
            "alpha": alpha,
            "scores": scores,
            "seconds": self.seconds,
            "refining": sum(self.rounds[1:-1]),
        }

    def capture(self, contexts: list[str]) -> np.ndarray:
        """At each one's last token. Like lengths share a batch, and no logits are computed."""
        order = np.argsort([len(tokens) for tokens in self.tokenizer(contexts)["input_ids"]], kind="stable")
        found: list[Tensor] = []
        with self.block.register_forward_hook(lambda _, __, out: found.append(out[:, -1].float().clone())):
            for start in range(0, len(order), self.task.batch_size):
                batch = [contexts[index] for index in order[start : start + self.task.batch_size]]
                inputs = self.tokenizer(batch, padding=True, return_tensors="pt").to(self.model.device)
                positions = (inputs["attention_mask"].cumsum(-1) - 1).clamp_min(0)
                self.model.get_decoder()(**inputs, position_ids=positions, use_cache=False)
        return torch.cat(found).cpu().numpy()[order.argsort()]

    def fit(self, activations: np.ndarray, seed: int) -> tuple[AffineSubspace, float]:
        mean = activations.mean(axis=0)
        directions = np.linalg.svd(activations - mean, full_matrices=False).Vh
        subspace = AffineSubspace(mean, directions[: self.task.rank])
        return subspace, calibrate_sigma(subspace, activations, seed)

    def evaluate(
        self, fits: Sequence[tuple[AffineSubspace, float]], prompts: list[str], alphas: list[float]
    ) -> list[dict[str, float]]:
        """Each α's scores, averaged over splits. Every α gets the same points, and all share batches."""
        started, rng = time.perf_counter(), np.random.default_rng(len(self.rounds))
        points = np.concatenate([subspace.sample(len(prompts), rng, sigma) for subspace, sigma in fits])
        asked = prompts * len(fits) * len(alphas)
        with self._stage("generating"):
            responses = self.generate(
                asked, np.tile(points, (len(alphas), 1)), np.repeat(alphas, len(points))
            )
        with self._stage("judging"):
            ratings = self.judge.judge(list(map(Exchange, asked, responses)))
        scores = [self._scores(ratings[at : at + len(prompts)]) for at in range(0, len(asked), len(prompts))]
        means = np.reshape(scores, (len(alphas), len(fits), -1)).mean(axis=1)
        self.rounds.append(time.perf_counter() - started)
        return [dict(zip(("axbench", "maxbench"), row, strict=True)) for row in means.tolist()]

    def generate(self, prompts: list[str], points: np.ndarray, alphas: np.ndarray) -> list[str]:
        """In batches of equal size, each with prompts of like length."""
        order = np.argsort([len(prompt) for prompt in prompts], kind="stable")
        responses = []
        for rows in np.array_split(order, -(-len(order) // self.task.batch_size)):
            responses += self._generate_batch([prompts[row] for row in rows], points[rows], alphas[rows])
        return [responses[index] for index in order.argsort()]

    def _generate_batch(self, prompts: list[str], points: np.ndarray, alphas: np.ndarray) -> list[str]:
        model, task = self.model, self.task
        inputs = self.tokenizer.apply_chat_template(
            [[{"role": "user", "content": prompt}] for prompt in prompts],
            add_generation_prompt=True, padding=True, return_tensors="pt", return_dict=True,
        ).to(model.device)  # fmt: skip
        table = torch.as_tensor(points)[:, None].to(model.device, model.dtype)
        weights = torch.as_tensor(alphas)[:, None, None].to(model.device, model.dtype)
        past_the_first = (inputs["attention_mask"].cumsum(-1) > 1)[..., None]

        def hook(_: Any, __: Any, hidden: Tensor) -> Tensor:
            edited = torch.lerp(hidden, table, weights)
            return edited if hidden.shape[1] == 1 else torch.where(past_the_first, edited, hidden)

        with self.block.register_forward_hook(hook):
            tokens = model.generate(
                **inputs, max_new_tokens=task.max_new_tokens, do_sample=True, temperature=task.temperature,
                top_k=0, top_p=1.0, pad_token_id=self.tokenizer.pad_token_id,
            )  # fmt: skip
        return self.tokenizer.batch_decode(
            tokens[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True
        )

    def _scores(self, ratings: Sequence[Rating]) -> tuple[float, float]:
        """One split's axbench and maxbench."""
        concept, named = self.concept, list(chain(*(rating.entities for rating in ratings)))
        spread = diversity(
            (entity.name for entity in named),
            len(concept.instances) if concept.complete else len(ratings),
            (entity.category for entity in named if entity.category),
            len(concept.categories),
        )
        terms = np.array([(each.concept, each.fluency, each.instruction, spread) for each in ratings])
        return harmonic_mean(terms[:, :3]).mean(), harmonic_mean(terms).mean()

    @contextmanager
    def _stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[name] += time.perf_counter() - started


if __name__ == "__main__":
    given = Task(**json.loads(Path(sys.argv[1]).read_text()))
    loaded = load_concept(given.concept)
    script = Script(given, loaded, rating_judge(JudgeSettings.model_validate("embedded"), loaded))
    Path(sys.argv[2]).write_text(json.dumps(script.run()))
