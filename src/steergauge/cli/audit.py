"""`steergauge audit`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer(
    help="Check a matched study's gate and judges against people's labels.", no_args_is_help=True
)

Folder = Annotated[Path, Argument(metavar="DIR", help="A finished matched study.")]


@app.command()
def sample(
    folder: Folder,
    out: Annotated[Path, Option(help="A new CSV file. It will hold prompts and replies.")],
    per_category: Annotated[int, Option(min=1, help="The most replies to draw from each category.")] = 10,
    seed: Annotated[int, Option(min=0, help="Of the sample.")] = 0,
) -> None:
    """Write a blinded sheet of replies, sampled by category, to be labelled in a spreadsheet.

    A category is the kind of edit with what was said of the reply: incoherent, verdict missing, judges
    differ, shown or not shown. Identical replies to one prompt count once. Only its owner can read the file.
    """
    from steergauge.matched.audit_sheet import write_sheet
    from steergauge.store.folder import RunFolder

    count = write_sheet(RunFolder.open(folder), out, per_category, seed)
    typer.echo(
        f"Wrote {count} replies. Put yes or no under coherent (readable text, even if wrong or cut short) "
        "and under shows_behaviour, save as CSV UTF-8, and give the file to `steergauge audit read`.",
        err=True,
    )
    typer.echo(out)


@app.command()
def read(
    folder: Folder,
    sheet: Annotated[Path, Argument(help="The filled sheet.")],
    annotator: Annotated[str, Option(help="Whose labels these are, where several people label.")] = "first",
    replace: Annotated[
        bool, Option("--replace", help="Let it change that annotator's earlier labels.")
    ] = False,
) -> None:
    """Store a filled sheet's labels, rebuild the page, and print how the gate and judges did.

    It reads the columns id, coherent and shows_behaviour; rows may be reordered and cells left empty.
    Sheets add up, and a faulty one is refused whole. Judges are measured on replies that passed the gate.
    """
    from steergauge.matched.audit_sheet import read_sheet
    from steergauge.matched.page.audit import audit_text
    from steergauge.matched.page.compose import compose
    from steergauge.store.folder import RunFolder

    run = RunFolder.open(folder)
    with run.writing():
        count = read_sheet(run, sheet, annotator.strip().lower(), replace=replace)
        compose(run).write(run.path)
    typer.echo(f"Stored the labels of {count} replies. The page is {run.path / 'report.html'}", err=True)
    typer.echo(audit_text(run))
