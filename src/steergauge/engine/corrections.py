"""The corrections to the engine that change a model's outputs.

They enter the keys of just the models that they touch, so only those redo their stored units.
"""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

from steergauge.data.thinking import OPENERS
from steergauge.engine.architecture import rope_settings, text_config
from steergauge.engine.support import ALSO_FAST, UNCACHED, UNPADDED
from steergauge.engine.templates import ChatTemplate
from steergauge.errors import UserError


def corrections(config: Any, tokenizer: Any, named_stops: Collection[int]) -> tuple[str, ...]:
    text = text_config(config)
    applies = {
        "thinking marks": bool((OPENERS - {"<think>"}) & tokenizer.get_added_vocab().keys()),
        "longrope": any(rope.get("rope_type") == "longrope" for rope in rope_settings(text)),
        "path": bool({config.model_type, text.model_type} & (ALSO_FAST | UNCACHED | UNPADDED)),
    }
    if tokenizer.chat_template:
        template = ChatTemplate(tokenizer)
        source = tokenizer.get_chat_template()
        applies["fixed date"] = "strftime_now" in source and "date_string" not in source
        applies["end of turn"] = template.end_of_turn() not in (None, tokenizer.eos_token_id, *named_stops)
        with suppress(UserError):  # as a classifier's template may be, which is given other roles
            applies["typed parts"] = template.wants_typed_parts(("user",))
    return tuple(name for name, touched in applies.items() if touched)
