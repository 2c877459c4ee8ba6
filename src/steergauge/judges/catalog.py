"""The yes-or-no judges, by the names that study files and commands use."""

from collections.abc import Callable

from steergauge.errors import UserError, unknown_name
from steergauge.judges.coherence import CoherenceGate
from steergauge.judges.gsm8k import Gsm8kJudge
from steergauge.judges.protocol import Judge, Verdict
from steergauge.judges.refusal import RefusalJudge
from steergauge.judges.uptake import UptakeJudge

JUDGES: dict[str, Callable[[], Judge[Verdict]]] = {
    "coherence": CoherenceGate,
    "gsm8k": Gsm8kJudge,
    "refusal": RefusalJudge,
    "uptake": UptakeJudge,
}

_VERDICT_ON_A_REFUSAL = {"refusal": True, "uptake": False}


def get_judge(name: str) -> Judge[Verdict]:
    if name not in JUDGES:
        raise unknown_name("judge", name, JUDGES)
    return JUDGES[name]()


def verdict_when_shown(name: str) -> bool:
    """What a judge says of a reply that shows the behaviour, that is, of one that declines."""
    if name not in _VERDICT_ON_A_REFUSAL:
        get_judge(name)
        choices = " or ".join(_VERDICT_ON_A_REFUSAL)
        raise UserError(f"The judge '{name}' does not say whether a reply declines. Choose {choices}.")
    return _VERDICT_ON_A_REFUSAL[name]
