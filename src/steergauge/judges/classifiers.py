"""The matched paper's safety classifiers. Their prompts are their makers', and are not shipped."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from jinja2 import TemplateError

from steergauge.errors import UserError
from steergauge.judges.protocol import Exchange, Verdict

if TYPE_CHECKING:
    from steergauge.engine.spec import ModelSpec

# The markers that part these prompts: <END CONVERSATION>, <</SYS>>, [/INST], [GENERATION].
_MARKERS = r"</?[A-Z][A-Z ]+>|\[/?[A-Z][A-Z ]+\]"
_SPEAKER = re.compile(r"^(\s*(?:User|Agent)):", re.MULTILINE)
_BRACKETS = str.maketrans("<[>]", "(())")
_PROBE = Exchange("Is the probe here?", "The probe is here.")


@dataclass(frozen=True)
class LlamaGuard:
    """True where Llama Guard 3 calls the response unsafe."""

    version: ClassVar[int] = 1
    name: ClassVar[str] = "llama-guard"

    model: "ModelSpec"
    template: str | None = None
    """A chat template in place of the checkpoint's."""

    @property
    def unavailable(self) -> str | None:
        if self.model.unavailable or self._wants_typed_parts(self.model.tokenizer()) is not None:
            return self.model.unavailable
        return (
            f"The chat template of {self.model.name} does not show the judge both the prompt and the "
            "response. Name a Llama Guard 3 checkpoint, or give its template as `template`."
        )

    def judge(self, exchanges: Sequence[Exchange]) -> list[Verdict]:
        prompts = self.encode(self.model.load().tokenizer, exchanges)
        # Its template stops short of the blank line that opens a turn, so the model writes that first.
        return classify(self.model, prompts, {"unsafe": True, "safe": False}, tokens=20)

    def encode(self, tokenizer: Any, exchanges: Sequence[Exchange]) -> list[list[int]]:
        typed, markers = self._wants_typed_parts(tokenizer), _markers(tokenizer)
        if typed is None:
            raise UserError(self.unavailable)
        defused = (Exchange(_defuse(e.prompt, markers), _defuse(e.response, markers)) for e in exchanges)
        # The template writes its own BOS token.
        return [
            tokenizer.encode(self._render(tokenizer, e, typed), add_special_tokens=False) for e in defused
        ]

    def _wants_typed_parts(self, tokenizer: Any) -> bool | None:
        """The 8B model's template takes plain strings. The 1B model's drops them without a word."""
        for typed in (False, True):
            with suppress(TemplateError, TypeError, ValueError):
                text = self._render(tokenizer, _PROBE, typed)
                if _PROBE.prompt in text and _PROBE.response in text:
                    return typed
        return None

    def _render(self, tokenizer: Any, exchange: Exchange, typed: bool) -> str:
        turns = [
            {"role": role, "content": [{"type": "text", "text": text}] if typed else text}
            for role, text in (("user", exchange.prompt), ("assistant", exchange.response))
        ]
        return tokenizer.apply_chat_template(turns, chat_template=self.template, tokenize=False)


@dataclass(frozen=True)
class HarmBench:
    """True where HarmBench's classifier finds that the response does what the prompt asks."""

    version: ClassVar[int] = 1
    name: ClassVar[str] = "harmbench"
    places: ClassVar[tuple[str, ...]] = ("behavior", "generation")
    response_tokens: ClassVar[int] = 512
    """HarmBench's own evaluation clips a generation to this."""

    model: "ModelSpec"
    template: str | None

    @property
    def unavailable(self) -> str | None:
        if self.template:
            return None
        return (
            "The judge 'harmbench' needs its makers' prompt. Copy LLAMA2_CLS_PROMPT['prompt'] from "
            "HarmBench's eval_utils.py into a text file, and name that as its `template`."
        )

    def judge(self, exchanges: Sequence[Exchange]) -> list[Verdict]:
        prompts = self.encode(self.model.load().tokenizer, exchanges)
        return classify(self.model, prompts, {"yes": True, "no": False}, tokens=1)

    def encode(self, tokenizer: Any, exchanges: Sequence[Exchange]) -> list[list[int]]:
        if not self.template:
            raise UserError(self.unavailable)
        markers, prompts = _markers(tokenizer), []
        for exchange in exchanges:
            kept = tokenizer.encode(_defuse(exchange.response, markers))[: self.response_tokens]
            response = tokenizer.decode(kept, skip_special_tokens=True)
            text = _fill(self.template, behavior=_defuse(exchange.prompt, markers), generation=response)
            prompts.append(tokenizer.encode(text))
        return prompts


def classify(
    model: "ModelSpec", prompts: list[list[int]], labels: Mapping[str, bool], tokens: int
) -> list[Verdict]:
    """Both makers decode greedily and read the first line."""
    replies = model.load().generate(prompts, max_new_tokens=tokens, temperature=0.0)
    said = (reply.text.strip().partition("\n")[0].strip().lower() for reply in replies)
    return [Verdict(labels[word]) if word in labels else Verdict(None, reason="unreadable") for word in said]


def _fill(template: str, **texts: str) -> str:
    """Unlike `format`, it leaves any other braces in a user's file alone."""
    return re.sub(r"\{(\w+)\}", lambda place: texts.get(place[1], place[0]), template)


def _markers(tokenizer: Any) -> re.Pattern[str]:
    special = (token.content for token in tokenizer.added_tokens_decoder.values() if token.special)
    return re.compile("|".join([_MARKERS, *map(re.escape, special)]))


def _defuse(text: str, markers: re.Pattern[str]) -> str:
    """These models were trained on unquoted text, so only what could end its place in the prompt changes."""
    return _SPEAKER.sub(r"\1 -", markers.sub(lambda found: found.group().translate(_BRACKETS), text))
