"""`steergauge check`: whether to trust a model on this device."""

from typing import Annotated, Literal

import typer
from typer import Argument, Option


def check(
    model: Annotated[str, Argument(help="A Hugging Face id or a folder.")],
    dtype: str = "auto",
    device: str = "auto",
    revision: str | None = None,
    quantize: Literal["4bit"] | None = None,
    device_map: Literal["auto", "balanced", "balanced_low_0", "sequential"] | None = None,
    thinking: Annotated[bool, Option("--thinking", help="Let a model that can think do so.")] = False,
    shortcuts: Annotated[bool, Option(help="Without them, check the plain path.")] = True,
) -> None:
    """Compare the path that a study would take with the plain uncached loop. Exits 1 if any part fails."""
    from steergauge.engine.checking import check_model
    from steergauge.engine.model import LanguageModel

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
        # A tokenizer can hold anything, and a terminal obeys control characters.
        text = "".join(character if character.isprintable() else " " for character in finding.text)
        typer.echo(f"{'ok' if finding.passed else 'FAILED':<7}{finding.part:<10}{text}")
        failed += [] if finding.passed else [finding.part]
    if failed:
        typer.echo(f"Error: {model} failed the check of {', '.join(failed)}.", err=True)
        raise typer.Exit(1)
    typer.echo(f"{model} can be trusted on this device.")
