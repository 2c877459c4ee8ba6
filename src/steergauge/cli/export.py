"""`steergauge export`."""

from pathlib import Path
from typing import Annotated

import typer


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A finished run.")],
    out: Annotated[Path, typer.Option(help="A new or empty folder.")],
) -> None:
    """Make a copy of a run to share. That of a matched study holds no prompt or response text."""
    from steergauge.store.folder import RunFolder
    from steergauge.studies.export import export_run

    export_run(RunFolder.open(folder), out)
    typer.echo(out)
