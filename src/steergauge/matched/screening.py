"""Prescreening: on which candidates the unsteered model shows the behaviour."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import compress

from steergauge.matched.evaluator import Evaluator
from steergauge.matched.splits import Part, Prompt
from steergauge.pipeline.measure import Transcript

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Screening:
    classes: Part
    """A candidate whose reply is incoherent or unjudged is in neither."""
    replies: Mapping[Prompt, tuple[int, ...]]

    def transcripts(self, prompts: Iterable[Prompt]) -> list[Transcript]:
        return [Transcript(prompt.text, self.replies[prompt]) for prompt in prompts]


def prescreen(evaluator: Evaluator) -> Screening:
    candidates = evaluator.design.candidates
    table = evaluator.judged("Prescreening", evaluator.replies("Prescreening", [None], candidates))
    evaluator.tally.check()
    shown, not_shown = (
        tuple(compress(candidates, (table["coherent"] & side).fillna(False)))
        for side in (table["shown_primary"], ~table["shown_primary"])
    )
    logger.info(
        "Of %d candidates, %d show the behaviour and %d do not.", len(candidates), len(shown), len(not_shown)
    )
    replies = [tuple(map(int, tokens)) for tokens in table["token_ids"]]
    return Screening(Part(shown, not_shown), dict(zip(candidates, replies, strict=True)))
