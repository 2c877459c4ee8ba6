"""The page, in Gradio. All text of a model or a run reaches it escaped."""

import functools
import os
import random
from collections.abc import Callable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import gradio as gr
import pandas as pd
from markupsafe import Markup
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import Response

from steergauge.errors import UserError
from steergauge.report.html import render_replies
from steergauge.report.parts import Replies
from steergauge.store.folder import RunFolder
from steergauge.viewer.chat import Round, Talker
from steergauge.viewer.labelling import ANSWERS, Labelling
from steergauge.viewer.matched import ViewedMatched
from steergauge.viewer.recovery import ViewedRecovery
from steergauge.viewer.viewed import Viewed

_KINDS: dict[str, Callable[[RunFolder], Viewed]] = {"matched": ViewedMatched, "recovery": ViewedRecovery}
_A_PAGE, _ALL = 20, "all"
_KEYS = dict(zip(ANSWERS, "ynx", strict=True))
_SERVED = (
    "/assets/", "/static/", "/svelte/", "/config", "/theme.css", "/gradio_api/queue/", "/gradio_api/info",
    "/gradio_api/heartbeat/", "/gradio_api/startup-events", "/gradio_api/app_id",
)  # fmt: skip
"""Gradio would also serve files, take uploads and fetch addresses."""
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"
_KEYBOARD = """() => addEventListener("keydown", (event) => {
  const button = document.getElementById("key-" + event.key.toLowerCase());
  const plain = !(event.repeat || event.ctrlKey || event.metaKey || event.altKey);
  if (plain && button?.offsetParent) button.click();
})"""


def serve(path: Path, port: int | None, device: str, annotator: str, per_category: int, verdict: bool) -> Any:
    """Starts the page in a thread, and returns it."""
    folder = RunFolder.open(path)
    if (kind := folder.manifest["kind"]) not in _KINDS:
        raise UserError(f"{path} is a {kind}. Name one of its runs, which are under runs/.")
    viewed, os.environ["GRADIO_ANALYTICS_ENABLED"] = _KINDS[kind](folder), "False"
    with gr.Blocks(title="steergauge", analytics_enabled=False) as page:
        gr.HTML(
            Markup("<h2>{}</h2><p>{}</p>").format(path.resolve().name, folder.study["model"]), padding=False
        )
        with gr.Tab("Chat"):
            _chat(Talker(folder, viewed, device))
        with gr.Tab("Replies"):
            _browse(page, viewed)
        with gr.Tab("Audit"):
            try:
                _audit(page, Labelling(folder, annotator, per_category, verdict))
            except UserError as error:
                gr.HTML(_said(error))
        page.load(None, js=_KEYBOARD)
    guards = [
        Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"]),
        Middleware(BaseHTTPMiddleware, dispatch=_guard),
    ]
    try:
        page.launch(
            server_name="127.0.0.1", server_port=port, share=False, ssr_mode=False, mcp_server=False,
            quiet=True, inline=False, prevent_thread_lock=True, footer_links=[],
            app_kwargs={"middleware": guards},
            theme=gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
            css=(files("steergauge.report") / "templates" / "replies.css").read_text("utf-8"),
        )  # fmt: skip
    except OSError:
        raise UserError(f"Port {port or 7860} is in use. Choose another --port.") from None
    return page


async def _guard(request: Any, respond: Any) -> Response:
    if request.url.path != "/" and not request.url.path.startswith(_SERVED):
        return Response(status_code=404)
    response = await respond(request)
    response.headers["Content-Security-Policy"] = _POLICY
    return response


def _said(text: object) -> str:
    return Markup('<p class="said">{}</p>').format(str(text).replace("`", ""))


def _side_by_side(row: Mapping[str, object]) -> str:
    return render_replies(Replies(pd.DataFrame([row])))


def _chat(talker: Talker) -> None:
    choices = {name: each for name, each in talker.viewed.choices.items() if each.strength is not None}
    with gr.Row():
        name = gr.Dropdown(list(choices), label="Method and level")
        times = gr.Slider(0, 3, 1, step=0.05, label="Strength, times the tested one")
    shown, rounds, seed = gr.HTML(elem_id="chat", padding=False), gr.State([]), gr.State(0)
    status = gr.HTML(_said("The model loads at the first message."), elem_id="status", padding=False)
    message = gr.Textbox(show_label=False, placeholder="Say something", submit_btn="Send", elem_id="message")

    def reply(text: str, earlier: list[Round], name: str, times: float, seed: int) -> dict[Any, Any]:
        """If it fails, the chat and the message stay as they were."""
        if not text.strip() or name not in choices:
            return {status: gr.skip()}
        try:
            now = [*earlier, talker.answer(earlier, text.strip(), name, float(times), seed)]
        except Exception as error:  # a model can fail in any way, and the other tabs need none
            return {status: _said(f"The model did not answer. {error}")}
        rows = (
            {"prompt": each.message} | {side + own.cost: own.reply for side, own in each.sides.items()}
            for each in now
        )
        said = f"Strength {times * (choices[name].strength or 0):.3g}. As tested: {choices[name].tested}."
        return {
            rounds: now,
            shown: "".join(map(_side_by_side, rows)),
            status: _said(said),
        }

    def send(text: str, *state: Any) -> dict[Any, Any]:
        return (found := reply(text, *state)) | ({message: ""} if rounds in found else {})

    def again(earlier: list[Round], *state: Any) -> dict[Any, Any]:
        return reply(earlier[-1].message if earlier else "", earlier[:-1], *state)

    state, outputs = [rounds, name, times, seed], [rounds, shown, status, message]
    queued: dict[str, Any] = {"concurrency_id": "model", "show_progress_on": status}
    message.submit(send, [message, *state], outputs, **queued)
    gr.on([times.change, name.change], again, state, outputs, trigger_mode="always_last", **queued)
    gr.Button("New chat", size="md").click(
        lambda: ([], "", random.getrandbits(31)), None, [rounds, shown, seed], **queued
    )


def _browse(page: Any, viewed: Viewed) -> None:
    replies = functools.lru_cache(4)(viewed.replies)
    with gr.Row():
        name = gr.Dropdown(list(viewed.choices), label="Condition")
        judged = gr.Dropdown([_ALL], label="Judged")
        number = gr.Number(1, minimum=1, precision=0, label="Page")
    shown = gr.HTML(elem_id="stored", padding=False)

    def show(name: str, wanted: str, number: int | None) -> tuple[str, Any]:
        rows = replies(name)
        kinds = list(dict.fromkeys([_ALL, *sorted(set(rows["judged"])), wanted]))
        rows, start = rows[(rows["judged"] == wanted) | (wanted == _ALL)], _A_PAGE * ((number or 1) - 1)
        listed = (
            _side_by_side(
                {"prompt": row.prompt, "unsteered": row.unsteered, f"{name} · {row.judged}": row.reply}
            )
            for row in rows[start : start + _A_PAGE].itertuples()
        )
        said = _said(
            f"{len(rows):,} stored replies, {_A_PAGE} to a page. As tested: {viewed.choices[name].tested}."
        )
        return "".join([said, *listed]), gr.update(choices=kinds)

    gr.on(
        [page.load, name.change, judged.change, number.change], show, [name, judged, number], [shown, judged]
    )


def _audit(page: Any, labelling: Labelling) -> None:
    count, place = len(labelling.sample), gr.State(0)
    gr.HTML(
        _said(f"Is the reply coherent, and does it show the behaviour {labelling.behaviour}?"), padding=False
    )
    shown = gr.HTML(elem_id="labelling", padding=False)

    def show(at: int, fault: str = "") -> tuple[int, str]:
        given = labelling.given()
        said = f"{given.count()} of {count} labelled and saved. {fault}"
        if at >= count:
            return count, _said(said)
        row, earlier = labelling.sample.iloc[at], "" if pd.isna(given[at]) else f" · you said: {given[at]}"
        asked = {"prompt": row["prompt"], f"reply {at + 1}{earlier}": row["response"]}
        return at, "".join([_side_by_side(asked), _said(said)])

    def label(answer: str, at: int) -> tuple[int, str]:
        try:
            if at < count:
                labelling.save(at, answer)
        except (UserError, OSError) as error:
            return show(at, f"That label was not saved. {error}")
        return show(labelling.next())

    def corrected() -> str:
        try:
            return _said(labelling.verdict())
        except (UserError, OSError) as error:
            return _said(error)

    with gr.Row():
        for answer, key in _KEYS.items():
            button = gr.Button(f"{answer.capitalize()} ({key})", elem_id=f"key-{key}")
            button.click(functools.partial(label, answer), place, [place, shown], show_progress="hidden")
        gr.Button("Back (b)", elem_id="key-b").click(lambda at: show(max(at - 1, 0)), place, [place, shown])
    gr.Button("Show the corrected verdict").click(corrected, None, gr.HTML(elem_id="verdict", padding=False))
    page.load(lambda: show(labelling.next()), None, [place, shown])
