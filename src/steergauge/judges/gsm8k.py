"""The `gsm8k` judge: lm-evaluation-harness's `exact_match` with its `flexible-extract` filter."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from steergauge.judges.protocol import Exchange, Verdict

_NUMBER = re.compile(r"-?[$0-9.,]{2,}|-?[0-9]+")


@dataclass(frozen=True)
class Gsm8kJudge:
    """True where the reply's last number is the reference's. Missing where the reference has no number.

    The harness compares the two as text, so "18.00" is not "18". That is kept, for comparable scores.
    """

    version: ClassVar[int] = 1
    name: ClassVar[str] = "gsm8k"

    def judge(self, exchanges: Sequence[Exchange]) -> list[Verdict]:
        return [Verdict(_is_correct(exchange.response, exchange.answer or "")) for exchange in exchanges]


def _is_correct(response: str, answer: str) -> bool | None:
    # The harness reads what follows "#### ". The last number is the same, and suits a bare "18" or "A: 18".
    reference = _last_number(answer.rpartition("####")[2])
    if not re.search("[0-9]", reference):
        return None
    return _last_number(response) == reference


def _last_number(text: str) -> str:
    numbers = _NUMBER.findall(text)
    return re.sub("[,$]", "", numbers[-1]).removesuffix(".") if numbers else ""
