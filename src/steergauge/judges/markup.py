"""What stands in a reply and is not its words: a tokenizer's special tokens, and Markdown."""

import re

_ROLE = r"(?:assistant|user|system|model)"
_SPECIAL = re.compile(
    rf"(?:<\|im_start\|>|<start_of_turn>|<\|start_header_id\|>|<\|start_of_role\|>|<\|start\|>|<\|turn>){_ROLE}\b"
    r"|<[|｜][\w▁.:/-]{1,40}[|｜]?>|<\w{1,40}\|>"
    r"|</?s>|<(?:bos|eos|pad|unk|mask|\w{1,20}_of_\w{1,20}|unused\d+|extra_id_\d+|SPECIAL_\d+)>"
    r"|<</?SYS>>|\[/?(?:INST|SYSTEM_PROMPT|PAD|UNK|CLS|SEP|MASK)\]"
)
_LINE_MARKS = re.compile(r"^[ \t]*(?:(?:#{1,6}|[-+*•]|\d{1,3}[.)])[ \t]+|>[ \t]*)+", re.MULTILINE)
_LINK = re.compile(r"\[([^\[\]\n]{1,200})\]\([^()\s]{1,500}\)")
_EMPHASIS = re.compile(r"[*`]+|~~|(?<![^\W_])_+|(?<!_)_+(?!\w)")
_QUOTES = str.maketrans("’‘ʼ′“”„", "''''\"\"\"")


def without_special_tokens(text: str) -> str:
    """Known by their spelling, since a table does not say whose tokenizer wrote it."""
    return _SPECIAL.sub(" ", text)


def without_markdown(text: str) -> str:
    """The words as they would be read out, with straight quotes."""
    return _EMPHASIS.sub("", _LINK.sub(r"\1", _LINE_MARKS.sub("", text))).translate(_QUOTES)
