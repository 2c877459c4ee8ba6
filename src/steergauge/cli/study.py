"""`steergauge run` and `plan`."""

from pathlib import Path
from typing import Annotated

import typer

Source = Annotated[
    str, typer.Argument(metavar="STUDY", help="A YAML file, or a built-in study such as recovery-demo.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change a setting. VALUE is YAML; dots reach nested keys."
    ),
]


def run(
    study: Source,
    out: Annotated[Path, typer.Option(help="The run folder. Name it again to resume.")],
    overrides: Overrides = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Share the work among N processes, through Ray.")
    ] = None,
    ray_address: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Join this Ray cluster, by default with a worker a GPU."),
    ] = None,
) -> None:
    """Run or resume a study, and print its table."""
    from steergauge.studies.files import load_study
    from steergauge.studies.running import run_study

    typer.echo(run_study(load_study(study, overrides or ()), out, workers=workers, ray_address=ray_address))


def plan(study: Source, overrides: Overrides = None) -> None:
    """Check a study and count its work, without loading weights."""
    from steergauge.studies.files import load_study
    from steergauge.studies.outline import outline
    from steergauge.studies.running import plan_study

    settings = load_study(study, overrides or ())
    typer.echo("\n".join(outline(settings, plan_study(settings))))
