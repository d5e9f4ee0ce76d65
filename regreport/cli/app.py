"""The `regreport` command. Nothing here may import NumPy or pandas before a subcommand runs."""

import os
import signal
import sys
from typing import Annotated

import typer

from regreport.cli.audit import audit
from regreport.cli.batch import batch
from regreport.cli.compare import compare
from regreport.cli.demo import DEMO_LIST, demo
from regreport.cli.fit import fit
from regreport.cli.flags import GroupedHelp
from regreport.cli.messages import warn
from regreport.cli.predict import predict
from regreport.cli.process import tune_process
from regreport.cli.refit import refit
from regreport.core.errors import RegreportError
from regreport.core.version import VERSION
from regreport.render.outputs import ENDING_SIGNALS

BAD_INPUT, CRASHED = 2, 3

# Plain help and errors: they start faster, are never wrapped in a box, and read no text as markup.
app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (fit, batch, refit, compare, audit):
    app.command(cls=GroupedHelp)(command)
app.command()(predict)
app.command(epilog=DEMO_LIST)(demo)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"regreport {VERSION}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Fit a regression, find what is wrong with it, try the repairs and write one HTML report.

    Start with: regreport demo
    """


def run(arguments: list[str] | None = None) -> int:
    """Run a command and return its exit status."""
    try:
        app(arguments, prog_name="regreport", windows_expand_args=False)
    except SystemExit as stop:
        return int(stop.code or 0)
    except RegreportError as error:
        warn(f"Error: {error}")
        return BAD_INPUT
    except MemoryError:
        warn("Error: Out of memory. Allow more, or use fewer terms. Large CSV and Parquet files need least.")
        return BAD_INPUT
    return 0


def main() -> None:
    # As an exception, termination removes unfinished files just as Ctrl-C does.
    for ending in ENDING_SIGNALS:
        if signal.getsignal(ending) is not signal.SIG_IGN:  # as nohup leaves it
            signal.signal(ending, lambda number, _: sys.exit(128 + number))
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the shell
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_WRONLY), "w"))
    tune_process()
    try:
        status = run()
    except Exception:  # Python's own status, 1, would read as a failed check
        sys.excepthook(*sys.exc_info())
        status = CRASHED
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)
