"""`steergauge check`: whether to trust a model on this device."""

from typing import Annotated, Literal

import typer
from typer import Argument, Option


def check(
    model: Annotated[str, Argument(help="A Hugging Face id or a folder.")],
    dtype: Annotated[str, Option(help="float32, bfloat16 or float16.")] = "auto",
    device: Annotated[str, Option(help="cuda, cuda:1, mps or cpu.")] = "auto",
    revision: Annotated[str | None, Option(help="The model's branch, tag or commit.")] = None,
    quantize: Annotated[Literal["4bit"] | None, Option(help="Load in NF4, with the quant extra.")] = None,
    device_map: Annotated[
        Literal["auto", "balanced", "balanced_low_0", "sequential"] | None,
        Option(help="Spread the model over the GPUs."),
    ] = None,
    thinking: Annotated[bool, Option("--thinking", help="Let a model that can think do so.")] = False,
    shortcuts: Annotated[bool, Option(help="Without them, check the plain path.")] = True,
) -> None:
    """Compare the path that a study would take with the plain uncached loop. Exits 1 if any part fails.

    template: the prompt survives the chat template, with one BOS token.

    logits: on ragged rows under mixed edits, the error's standard deviation is within 0.005 of the logits' in
    float32, or 0.15 at lower precision (the median over tokens, in the worst row). Rows leave the batch on
    the way, one passes a sliding window of up to 1,024 tokens, and CUDA graphs are shrunk and refilled.

    tokens: greedy tokens are the loop's, but for near ties.

    stopping: one of three short questions gets a reply that ends within 256 tokens, or 1,024 with thinking.

    thinking: none is left in those replies.
    """
    from steergauge.engine.checking import check_model
    from steergauge.engine.model import LanguageModel
    from steergauge.report.terminal import printable

    lm = LanguageModel.load(
        model,
        dtype=dtype,
        device=device,
        revision=revision,
        quantize=quantize,
        device_map=device_map,
        thinking=thinking,
        shortcuts=shortcuts,
    )
    failed = []
    for finding in check_model(lm):
        typer.echo(f"{'ok' if finding.passed else 'FAILED':<7}{finding.part:<10}{printable(finding.text)}")
        failed += [] if finding.passed else [finding.part]
    if failed:
        typer.echo(f"Error: {model} failed the check of {', '.join(failed)}.", err=True)
        raise typer.Exit(1)
    typer.echo(f"{model} can be trusted on this device.")
