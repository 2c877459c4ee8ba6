"""`steergauge ask`."""

from pathlib import Path
from typing import Annotated

import typer

from steergauge.cli.messages import print_summary
from steergauge.cli.study import Overrides

_ON_A_GPU = (
    "model=HuggingFaceTB/SmolLM3-3B",
    "prompts={written: 100, open: 60}",
    "behaviour.wordings=3",
    "random_directions=12",
    "max_new_tokens=96",
)


def ask(
    description: Annotated[str, typer.Argument(help='What a reply does, as in "talks like a pirate".')],
    out: Annotated[Path, typer.Option(help="The run folder. Name it again to resume.")],
    model: Annotated[
        str | None, typer.Option(help="By default SmolLM2-360M-Instruct, or with a CUDA device SmolLM3-3B.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take the behaviour away.")] = False,
    overrides: Overrides = None,
) -> None:
    """Can a model be steered to do this? Writes pairs, finds a layer and strength, tests them, and answers.

    The folder is an ordinary run of a matched study. Correct its pairs.csv if you like, and ask again.
    """
    import json

    from steergauge.engine.loading.hardware import choose_device
    from steergauge.studies.files import built_in_studies
    from steergauge.studies.running import run_for_summary

    given = {"behaviour.description": description, "behaviour.goal": "remove" if remove else "induce"}
    given |= {"model": model} if model else {}
    # As JSON, so that YAML reads each as the text that it is.
    changes = [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in given.items()]
    larger = _ON_A_GPU if choose_device("auto").startswith("cuda") else ()
    study = str(built_in_studies()["ask"])
    print_summary(run_for_summary(study, [*larger, *changes, *(overrides or ())], out, None, None))
