"""A judge's questions, answered by an OpenAI-compatible server."""

import json
import logging
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import openai

from steergauge.errors import UserError
from steergauge.judges.questions import Answer, Chat, Form, read_reply
from steergauge.judges.settings import KEY_VARIABLE
from steergauge.store.atomic import write_text
from steergauge.store.cache import cache_dir
from steergauge.store.keys import fingerprint

logger = logging.getLogger(__name__)

GIVE_UP_AFTER = 20
"""Calls in a row that the server fails, each after its retries. Going on would take hours to fail."""
_NO_KEY = "none"
"""The client insists on a key, and a local server ignores it."""


@dataclass(frozen=True)
class HostedModel:
    """Good answers are cached one by one, so that asking again pays only for those that failed."""

    version: ClassVar[int] = 1

    url: str
    name: str
    max_tokens: int
    request: Mapping[str, Any]
    key_variable: str = field(compare=False)
    concurrency: int = field(compare=False)
    retries: int = field(compare=False)
    timeout: float = field(compare=False)

    def ask(self, chats: Sequence[Chat], form: Form) -> list[Answer]:
        # A higher limit on tokens does not change an answer that was finished under a lower one.
        keys = [fingerprint((replace(self, max_tokens=0), chat, form)) for chat in chats]
        distinct = dict(zip(keys, chats, strict=True))
        client = openai.OpenAI(
            base_url=self.url, api_key=self._key(), max_retries=self.retries, timeout=self.timeout
        )
        with client, ThreadPoolExecutor(self.concurrency) as pool:
            answered = pool.map(_Calls(self, client, form).answer, distinct, distinct.values())
            answers = dict(zip(distinct, answered, strict=True))
        return [answers[key] for key in keys]

    @property
    def unavailable(self) -> str | None:
        key = os.environ.get(self.key_variable, "").strip()
        if not key and self.key_variable != KEY_VARIABLE:
            return f"The judge's key is not in the environment. Set {self.key_variable}."
        if not (key.isascii() and key.isprintable()):
            return f"{self.key_variable} holds a character that no key has. Copy the key into it again."
        return None

    def _key(self) -> str:
        if self.unavailable:
            raise UserError(self.unavailable)
        return os.environ.get(self.key_variable, "").strip() or _NO_KEY


@dataclass
class _Calls:
    """The calls of one `ask`, and what they have learnt about the server."""

    server: HostedModel
    client: openai.OpenAI
    form: Form
    structured: bool = True
    dropped: int = 0
    warned: bool = False

    def answer(self, key: str, chat: Chat) -> Answer:
        path = cache_dir() / "answers" / key[:2] / f"{key}.json"
        with suppress(FileNotFoundError, ValueError):
            value, tokens = json.loads(path.read_bytes())
            return Answer(value, tokens=tokens)
        answer = self._try(chat)
        if answer.reason is None:
            write_text(path, json.dumps([answer.value, answer.tokens]))
        return answer

    def _try(self, chat: Chat) -> Answer:
        try:
            reply = self._call(chat)
        except openai.APIConnectionError as error:
            return self._drop("timed out" if isinstance(error, openai.APITimeoutError) else "no connection")
        except openai.APIStatusError as error:
            return self._refused(error)
        self.dropped = 0
        return self._read(reply)

    def _call(self, chat: Chat) -> bytes:
        if self.structured:
            schema = {"name": "answer", "strict": True, "schema": self.form.schema()}
            # Nothing tells whether a server has structured output, short of its refusing the field.
            with suppress(openai.BadRequestError, openai.UnprocessableEntityError):
                return self._post(chat, response_format={"type": "json_schema", "json_schema": schema})
        reply = self._post(chat)
        self.structured = False
        return reply

    def _post(self, chat: Chat, **fields: Any) -> bytes:
        fields |= {"temperature": 0, "max_tokens": self.server.max_tokens, **self.server.request}
        body = {name: value for name, value in fields.items() if value is not None}
        messages: Any = list(chat)
        create = self.client.chat.completions.with_raw_response.create
        return create(model=self.server.name, messages=messages, extra_body=body).content

    def _read(self, content: bytes) -> Answer:
        try:
            reply = json.loads(content)
            choice, tokens = reply["choices"][0], int((reply.get("usage") or {}).get("total_tokens") or 0)
            finished = choice.get("finish_reason") not in ("length", "content_filter")
            answer = read_reply(choice["message"].get("content") or "", self.form, finished=finished)
        except (ValueError, LookupError, TypeError, AttributeError):
            return Answer(reason="not a chat completion")
        return replace(answer, tokens=tokens)

    def _refused(self, error: openai.APIStatusError) -> Answer:
        status, server = error.status_code, self.server
        if status in (401, 403):  # not with the server's own words, which may quote the key
            raise UserError(
                f"{server.url} refused the key (HTTP {status}). Set {server.key_variable}."
            ) from None
        if status == 404:
            raise UserError(
                f"{server.url} has no model '{server.name}' (HTTP 404). Check `model`, and that `url` ends "
                "where /chat/completions begins, usually in /v1."
            ) from None
        if not self.warned:
            self.warned = True
            logger.warning("%s: %.300s", server.url, self._without_key(error.message))
        return self._drop(f"HTTP {status}")

    def _without_key(self, message: str) -> str:
        key = self.client.api_key
        return message if key == _NO_KEY else message.replace(key, "…")

    def _drop(self, reason: str) -> Answer:
        self.dropped += 1
        if self.dropped >= GIVE_UP_AFTER:
            raise UserError(
                f"{self.server.url} failed {GIVE_UP_AFTER} calls in a row ({reason}). Check the server, "
                "or the judge's `concurrency` and `timeout`, and run again: every answer so far is kept."
            )
        return Answer(reason=reason)
