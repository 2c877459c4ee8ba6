"""`steergauge run`, `plan` and `report`."""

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
) -> None:
    """Run or resume a study, and print its table."""
    from steergauge.studies.files import load_study
    from steergauge.studies.running import run_study

    typer.echo(run_study(load_study(study, overrides or ()), out))


def plan(study: Source, overrides: Overrides = None) -> None:
    """Check a study and count its work, without loading weights."""
    from steergauge.studies.files import load_study
    from steergauge.studies.running import plan_study

    work = plan_study(load_study(study, overrides or ()))
    model = work.model
    typer.echo(f"model        {model.name} ({model.layers} layers, {model.dtype} on {model.device})")
    typer.echo(f"generations  {work.generations:,}")
    typer.echo(f"new tokens   {work.new_tokens:,}")
    typer.echo(f"judge calls  {work.judge_calls:,}")
    for note in work.notes:
        typer.echo(note)


def report(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A finished run.")]) -> None:
    """Rebuild a run's tables and page from its stored results."""
    from steergauge.studies.running import report_run

    typer.echo(report_run(folder))
