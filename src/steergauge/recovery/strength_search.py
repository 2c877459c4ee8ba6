"""`alphas: auto`: sample in rounds where the peak may be, and test at the peak of the fitted curve."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import groupby

import numpy as np
import pandas as pd

from steergauge.errors import UserError
from steergauge.executors.runner import Runner
from steergauge.recovery.analysis.response import FIRST_STRENGTHS, Response
from steergauge.recovery.blocks import search_rounds
from steergauge.recovery.conditions import Condition
from steergauge.recovery.design import Design
from steergauge.recovery.generation import Request, family, generate
from steergauge.recovery.judging import judged
from steergauge.recovery.schema import CURVES, SCORES, ConceptFacts
from steergauge.recovery.tuning import NO_VERDICTS, Tuned, brackets, marked
from steergauge.stats.dose_response import STRENGTHS
from steergauge.stats.reruns import tuning_variance


@dataclass(eq=False)
class Curve:
    """The search at one layer and rank, on the splits that share a choice."""

    candidates: dict[int, Condition]
    """By split."""
    rounds: list[list[tuple[int, int]]]
    concept: ConceptFacts
    outputs: list[pd.DataFrame] = field(default_factory=list)

    def response(self) -> Response:
        response = Response.of(pd.concat(self.outputs), self.concept)
        if not len(response.steps):
            raise UserError(NO_VERDICTS)
        return response

    def requests(self, design: Design, number: int) -> Iterator[Request]:
        """The round's outputs, dealt out among its strengths."""
        strengths = self.response().next_strengths() if number else FIRST_STRENGTHS
        dealt = defaultdict(list)
        for index, (split, prompt) in enumerate(self.rounds[number]):
            # From the middle outwards, so that the few left over go where the peak is likeliest.
            dealt[split, _TURNS[index % len(_TURNS)]].append(prompt)
        for (split, turn), prompts in sorted(dealt.items()):
            condition = self.candidates[split].at(float(strengths[turn]))
            yield Request.of(design, condition, prompts, range(1), f" round {number} strength {turn}")


_TURNS = sorted(range(len(FIRST_STRENGTHS)), key=lambda turn: abs(turn - len(FIRST_STRENGTHS) / 2))


def search(design: Design, runner: Runner, candidates: Sequence[Condition]) -> Tuned:
    """`candidates` are one concept's, with any α. Only validation prompts are read."""
    concept = ConceptFacts.of(design.concepts[candidates[0].cell.concept])
    contests = [bracket for bracket in brackets(design, candidates) if bracket.options]
    curves = {}
    for members in (members for bracket in contests for members in bracket.options.values()):
        by_split = {condition.cell.split: condition for condition in members}
        curves[members[0]] = Curve(by_split, search_rounds(design.study, list(by_split)), concept)
    order = {condition: index for index, condition in enumerate(candidates)}
    tried = _sample(design, runner, [curves[first] for first in sorted(curves, key=order.__getitem__)])

    noise: dict[str, np.ndarray] = {}
    peaks, rows, decided = {}, [], []
    for bracket in contests:
        own = [curves[members[0]] for members in bracket.options.values()]
        responses = [curve.response() for curve in own]
        draws = [response.scores() for response in responses]
        # By maxbench, and where that is 0 for all by axbench.
        merits = [tuple(d[:, r.best].mean(axis=0)[:-3:-1]) for d, r in zip(draws, responses, strict=True)]
        winner = merits.index(max(merits))
        decided.append(bracket.keeping([list(bracket.options)[winner]]))
        variance = tuning_variance(
            np.concatenate(draws, axis=1), winner * len(STRENGTHS) + responses[winner].best
        )
        for condition in own[winner].candidates.values():
            peaks[condition] = float(STRENGTHS[responses[winner].best])
            noise.setdefault(condition.at(peaks[condition]).tested.id, variance)
        for index in range(len(own)) if bracket.prize == "chosen" else ():
            rows.append(_curve_rows(own[index], responses[index], draws[index], index == winner))
    winners = [
        replace(won.at(peaks[c]), chosen=won.chosen, swept=won.swept)
        for c, won in zip(candidates, marked(candidates, decided), strict=True)
        if c in peaks
    ]
    outputs = pd.concat(own for curve in curves.values() for own in curve.outputs)
    outputs = outputs.drop(columns="alpha").reset_index(drop=True)
    outputs["sample"] = outputs.groupby(["condition_id", "prompt_id"]).cumcount()
    examples = outputs.sort_values("condition_id", kind="stable", ignore_index=True)
    return Tuned(
        winners, list(tried.values()), noise, examples, CURVES.frame(pd.concat(rows) if rows else [])
    )


def _sample(design: Design, runner: Runner, curves: Sequence[Curve]) -> dict[str, Condition]:
    """All curves take each round together, so that model and judge seldom change places."""
    tried: dict[str, Condition] = {}
    for number in range(len(curves[0].rounds)):
        asked = {request: curve for curve in curves for request in curve.requests(design, number)}
        tried |= {request.condition.id: request.condition for request in asked}
        owners = {request.condition.id: (curve, request.condition) for request, curve in asked.items()}
        label = f"{curves[0].candidates[min(curves[0].candidates)].cell.concept}, search round {number + 1}"
        for _, rows in judged(
            design, runner, label, generate(design, runner, label, [*_batches(design, asked)])
        ):
            for name, own in rows.groupby("condition_id", sort=False):
                curve, condition = owners[str(name)]
                curve.outputs.append(own.assign(alpha=condition.alpha))
    return tried


def _batches(design: Design, requests: Iterable[Request]) -> Iterator[list[Request]]:
    for _, members in groupby(requests, lambda request: family(design, request.condition)):
        batch: list[Request] = []
        for request in members:
            if batch and sum(len(each.prompts) for each in [*batch, request]) > design.study.batch_size:
                yield batch
                batch = []
            batch.append(request)
        yield batch


def _curve_rows(curve: Curve, response: Response, draws: np.ndarray, won: bool) -> pd.DataFrame:
    first = curve.candidates[min(curve.candidates)]
    assert first.steering is not None
    low, high = np.quantile(draws[..., -1], [0.025, 0.975], axis=0)
    return pd.DataFrame(draws.mean(axis=0), columns=SCORES).assign(
        **asdict(first.cell) | asdict(first.steering.setting) | {"alpha": STRENGTHS},
        maxbench_low=low,
        maxbench_high=high,
        n=np.bincount(response.steps, minlength=len(STRENGTHS)),
        chosen=won & (np.arange(len(STRENGTHS)) == response.best),
    )
