"""A judge's questions, answered by a Hugging Face model in this process."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from steergauge.judges.questions import Answer, Chat, Choice, Form, read_reply

if TYPE_CHECKING:
    from steergauge.engine.spec import ModelSpec

logger = logging.getLogger(__name__)

_LEAST_LIKELY = 0.05
"""A model that gives all options together less than this is about to say something else."""


@dataclass(frozen=True)
class LocalModel:
    """Chats that share a rubric share its tokens, which the engine computes once for a whole batch."""

    version: ClassVar[int] = 1

    model: "ModelSpec"
    max_tokens: int

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def unavailable(self) -> str | None:
        if self.model.unavailable or self.model.tokenizer().chat_template:
            return self.model.unavailable
        return f"The judge {self.name} has no chat template. Name an instruction-tuned model."

    def ask(self, chats: Sequence[Chat], form: Form) -> list[Answer]:
        if not chats:
            return []
        lm = self.model.load()
        prompts = [self._encode(lm.tokenizer, chat) for chat in chats]
        if not isinstance(form, Choice):
            replies = lm.generate(prompts, max_new_tokens=self.max_tokens, temperature=0.0)
            return [read_reply(reply.text, form, finished=reply.finished) for reply in replies]
        spellings = [sorted({option, option.title()}) for option in form.options]
        flat = [spelling for each in spellings for spelling in each]
        starts = np.cumsum([0, *map(len, spellings[:-1])])
        scored = lm.score_options(prompts, [flat] * len(prompts))
        return [_likeliest(form, np.add.reduceat(np.exp(logprobs), starts)) for logprobs in scored]

    def _encode(self, tokenizer: Any, chat: Chat) -> list[int]:
        from steergauge.engine.prompts import Prompter

        options = Prompter(tokenizer, config=None, chat=True).options
        return tokenizer.apply_chat_template(
            list(chat), add_generation_prompt=True, return_dict=False, **options
        )


@cache  # once, and not for each concept
def warn_if_small(model: "ModelSpec") -> "ModelSpec":
    """Such a model answers on the scale and nothing fails, so its scores look like any others."""
    if 12 * model.layers * model.width**2 < 1e9:
        logger.warning(
            "The judge %s has about a billion parameters or fewer, and one of 360 million was measured to be "
            "little better than chance. Measure it with `steergauge judge --labels`, or choose a larger one.",
            model.name,
        )
    return model


def _likeliest(form: Choice, probabilities: np.ndarray) -> Answer:
    if probabilities.sum() < _LEAST_LIKELY:
        return Answer(reason="no option is likely")
    shares = probabilities / probabilities.sum()
    return Answer(form.options[shares.argmax()], shares=tuple(shares.tolist()))
