"""The command line. Commands import their work when called, so that `--help` answers at once."""

import atexit
import gc
import sys
from collections.abc import Sequence

import typer

from steergauge.cli import audit, sae
from steergauge.cli.ask import ask
from steergauge.cli.check import check
from steergauge.cli.compare import compare
from steergauge.cli.export import export
from steergauge.cli.judge import judge
from steergauge.cli.messages import log_to_stderr
from steergauge.cli.report import report
from steergauge.cli.score import score
from steergauge.cli.start import init, list_names
from steergauge.cli.steer import steer
from steergauge.cli.study import plan, run
from steergauge.cli.vector import vector
from steergauge.cli.view import view
from steergauge.errors import UserError

app = typer.Typer(
    help="Measure whether a steering method works.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (ask, run, plan, view, report, export, score, judge, compare, steer, vector, check, init):
    app.command()(command)
app.command("list")(list_names)
app.callback()(log_to_stderr)
app.add_typer(audit.app, name="audit")
app.add_typer(sae.app, name="sae")


def main(arguments: Sequence[str] | None = None) -> None:
    """Exits 2 for a user's mistake and 1 when the system refuses, both without a traceback."""
    if arguments is None:
        atexit.register(gc.freeze)  # or Python spends a second looking for garbage on its way out
    try:
        app(arguments, prog_name="steergauge")
    except (UserError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, UserError) else 1)
