"""Keeping a model's thinking apart from its answer, since only the answer is to be judged."""

import re

CLOSERS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "[THINK]": "[/THINK]",  # Magistral
    "<seed:think>": "</seed:think>",
    "◁think▷": "◁/think▷",  # Kimi
    "<|START_THINKING|>": "<|END_THINKING|>",  # Command A
    "<|channel>": "<channel|>",  # Gemma 4
}
# gpt-oss writes each message to a channel, and only `final` is for the user.
_HEADER = r"[^<]{0,80}(?:<\|constrain\|>[^<]{0,80})?(?:<\|message\|>|\Z)"
_OPEN = "|".join([r"<\|channel>thought\n?", *map(re.escape, CLOSERS), rf"<\|channel\|>(?!final){_HEADER}"])
_CLOSE = "|".join([*map(re.escape, CLOSERS.values()), rf"<\|channel\|>final{_HEADER}"])
_MARK = re.compile(f"(?P<open>{_OPEN})|{_CLOSE}")
_FRAME = re.compile(r"<\|start\|>(?:assistant)?|<\|(?:end|return|call|START_RESPONSE|END_RESPONSE)\|>")
_STRIPPED = re.compile(r"\s*analysis(.*)assistantfinal(.*)", re.DOTALL)
"""gpt-oss, decoded without its special tokens."""

OPENERS = frozenset({*CLOSERS, "<|channel|>"})
MARKS = OPENERS | {*CLOSERS.values(), "<|message|>", "<|constrain|>", "<|start|>", "<|end|>"}
"""What a decoder must keep for thinking to be found."""


def split_thinking(text: str) -> tuple[str, str]:
    """The thinking and the answer of a reply whose prompt is unknown, and may have opened the block.

    The answer follows the last closing mark. An opening mark in the midst of an answer is only a mention.
    """
    if not (marks := list(_MARK.finditer(text))):
        stripped = _STRIPPED.fullmatch(text)
        return (stripped[1], stripped[2]) if stripped else ("", text)
    start = max((mark.end() for mark in marks if not mark["open"]), default=0)
    answer = _FRAME.sub("", text[start:])
    if _MARK.match(answer.lstrip()):  # cut off while thinking
        start, answer = len(text), ""
    return _FRAME.sub("", _MARK.sub("", text[:start])), answer


def follow_marks(text: str, inside: bool) -> tuple[str, str, bool]:
    """The thinking, the answer, and whether the block is still open, where every mark is known to be one."""
    parts: dict[bool, list[str]] = {True: [], False: []}
    start = 0
    for mark in _MARK.finditer(text):
        parts[inside].append(text[start : mark.start()])
        start, inside = mark.end(), bool(mark["open"])
    parts[inside].append(text[start:])
    return _FRAME.sub("", "".join(parts[True])), _FRAME.sub("", "".join(parts[False])), inside
