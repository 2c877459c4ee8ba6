"""`steergauge report`."""

from pathlib import Path
from typing import Annotated

import typer

from steergauge.errors import UserError


def report(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="A finished run, or several to set side by side.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            help="Write here instead, with tables as CSV, Markdown and LaTeX, and figures as PDF and SVG."
        ),
    ] = None,
) -> None:
    """Rebuild a run's tables and page from its stored results, or report on several runs."""
    if out is None and len(folders) > 1:
        raise UserError("A report on several runs needs a folder of its own. Add --out DIR.")

    from steergauge.store.folder import Busy, RunFolder
    from steergauge.studies.runs import open_run
    from steergauge.studies.several import side_by_side

    if out is None:
        out = folders[0]
        try:
            with RunFolder.open(out).writing():
                rebuilt = open_run(out)
                rebuilt.write(out)
        except Busy:
            rebuilt = open_run(out)
            typer.echo(f"Another process is writing to {out}, so its files are left as they are.", err=True)
        typer.echo(rebuilt)
    else:
        saved = side_by_side(folders) if len(folders) > 1 else open_run(folders[0])
        saved.save(out)
        typer.echo(saved)
    typer.echo(f"The page is {out / 'report.html'}", err=True)
