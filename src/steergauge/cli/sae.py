"""`steergauge sae`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from steergauge.errors import UserError

app = typer.Typer(help="Sparse autoencoders.", no_args_is_help=True)


@app.command()
def train(
    model: Annotated[str, Argument(help="A Hugging Face id or a folder.")],
    layer: Annotated[int, Option(help="The decoder block whose output is read, counted from 0.")],
    out: Annotated[Path | None, Option(help="A folder to save it in. Default: the cache.")] = None,
    text: Annotated[Path | None, Option(help="A UTF-8 file with one document a line.")] = None,
    dataset: Annotated[str | None, Option(help="A hub data set, whose train split is streamed.")] = None,
    subset: Annotated[str | None, Option(help="The data set's configuration.")] = None,
    column: Annotated[str | None, Option(help="The data set's column of text.")] = None,
    own_text: Annotated[bool, Option("--own-text", help="Generate the text with the model itself.")] = False,
    tokens: Annotated[int | None, Option(min=1, help="How many tokens to read.")] = None,
    expansion: Annotated[int | None, Option(min=1, help="Features for each model dimension.")] = None,
    k: Annotated[int | None, Option(min=1, help="Active features a token.")] = None,
    epochs: Annotated[int | None, Option(min=1, help="Passes over the activations.")] = None,
    seed: Annotated[int | None, Option(min=0, help="Of the training.")] = None,
    revision: Annotated[str | None, Option(help="The model's branch, tag or commit.")] = None,
    dtype: Annotated[str, Option(help="float32, bfloat16 or float16.")] = "auto",
    device: Annotated[str, Option(help="cuda, cuda:1, mps or cpu.")] = "auto",
) -> None:
    """Train a small TopK SAE and print its folder. By default it is trained on the shipped corpus.

    The options and their defaults are those of the study key sae.train.
    """
    from pydantic import ValidationError

    from steergauge.engine.spec import ModelSpec
    from steergauge.sae import TrainSettings
    from steergauge.sae.sources import FILES

    if out and (out.is_file() or any((out / name).exists() for name in FILES)):
        raise UserError(f"{out} is a file, or holds an SAE already. Choose another --out, or remove it.")
    source = {"text": text, "dataset": dataset, "subset": subset, "column": column, "own_text": own_text}
    given = source | {"tokens": tokens, "expansion": expansion, "k": k, "epochs": epochs, "seed": seed}
    try:
        settings = TrainSettings.model_validate({k: v for k, v in given.items() if v is not None})
    except ValidationError as error:  # Typer has checked each option alone, so it is about their combination
        raise UserError(str(error.errors()[0]["ctx"]["error"])) from None
    training = settings.resolve(
        ModelSpec.resolve(model, revision=revision, dtype=dtype, device=device), layer
    )
    if out:
        training.train(out)
    typer.echo(out or training.cached().path)
