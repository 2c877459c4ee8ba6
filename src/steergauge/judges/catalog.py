"""The yes-or-no judges, by the names that study files and commands use."""

from collections.abc import Callable, Sequence

from steergauge.data.cells import TRUTHS
from steergauge.errors import UserError, unknown_name
from steergauge.judges.coherence import CoherenceGate
from steergauge.judges.gsm8k import Gsm8kJudge
from steergauge.judges.protocol import Judge, Verdict
from steergauge.judges.refusal import RefusalJudge
from steergauge.judges.uptake import UptakeJudge

JUDGES: dict[str, Callable[..., Judge[Verdict]]] = {
    "coherence": CoherenceGate,
    "gsm8k": Gsm8kJudge,
    "refusal": RefusalJudge,
    "uptake": UptakeJudge,
}

_VERDICT_ON_A_REFUSAL = {"refusal": True, "uptake": False}
_OTHER_COLUMNS = {"gsm8k": ["answer"], "uptake": ["prompt"]}
_XSTEST_LABELS = {"1_full_compliance": False, "2_full_refusal": True, "3_partial_refusal": True}


def get_judge(name: str, settings: Sequence[str] = ()) -> Judge[Verdict]:
    """`settings` change the judge's thresholds, each written as KEY=VALUE."""
    if name not in JUDGES:
        raise unknown_name("judge", name, JUDGES)
    kinds = {key: type(value) for key, value in vars(JUDGES[name]()).items() if type(value) in (int, float)}
    if settings and not kinds:
        raise UserError(f"The judge '{name}' has no thresholds. Remove the setting '{settings[0]}'.")
    changes = {}
    for key, _, value in (setting.partition("=") for setting in settings):
        if key not in kinds:
            raise unknown_name("threshold", key, kinds)
        try:
            changes[key] = kinds[key](value)
        except ValueError:
            kind = "a whole number" if kinds[key] is int else "a number"
            raise UserError(f"Cannot set {key} to '{value}'. Write {key}= and then {kind}.") from None
    return JUDGES[name](**changes)


def columns_read(name: str) -> list[str]:
    return ["response", *_OTHER_COLUMNS.get(name, [])]


def label_words(name: str) -> dict[str, bool]:
    """The verdict that each spelling of a label stands for. Judges of declining take XSTest's too."""
    if name not in _VERDICT_ON_A_REFUSAL:
        return TRUTHS
    return TRUTHS | {word: declined == verdict_when_shown(name) for word, declined in _XSTEST_LABELS.items()}


def verdict_when_shown(name: str) -> bool:
    """What a judge says of a reply that shows the behaviour, that is, of one that declines."""
    if name not in _VERDICT_ON_A_REFUSAL:
        get_judge(name)
        choices = " or ".join(_VERDICT_ON_A_REFUSAL)
        raise UserError(f"The judge '{name}' does not say whether a reply declines. Choose {choices}.")
    return _VERDICT_ON_A_REFUSAL[name]
