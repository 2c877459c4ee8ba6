"""`steergauge run` and `plan`."""

from pathlib import Path
from typing import Annotated

import typer

from steergauge.cli.messages import print_summary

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
    from steergauge.studies.running import run_for_summary

    print_summary(run_for_summary(study, overrides or (), out, workers, ray_address))


def plan(
    study: Source,
    overrides: Overrides = None,
    time: Annotated[
        bool, typer.Option("--time", help="Load the model, time a small batch, and estimate the run.")
    ] = False,
    pilot: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A smaller finished run: say how wide the intervals would be."),
    ] = None,
) -> None:
    """Check a study and count its work, without loading weights."""
    from steergauge.studies.files import load_study
    from steergauge.studies.outline import planned

    for text in planned(load_study(study, overrides or ()), time, pilot):
        typer.echo(text)
