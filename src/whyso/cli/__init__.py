"""The `whyso` command."""

import gc
import os
import sys
import warnings
from typing import Annotated

import typer

from whyso.cli import attention, audit, evaluate, explain, glassbox, probe, serve, study
from whyso.cli.messages import tell
from whyso.cli.sections import Sectioned, epilog, spread
from whyso.core.errors import Error
from whyso.core.version import __version__

app = typer.Typer(
    epilog=epilog(explain.EXAMPLE),
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command, example in (
    (explain.explain, explain.EXAMPLE),
    (attention.attention, attention.EXAMPLE),
    (evaluate.evaluate, evaluate.EXAMPLE),
    (audit.audit, audit.EXAMPLE),
    (glassbox.glassbox, glassbox.EXAMPLE),
    (probe.probe, probe.EXAMPLE),
    (serve.serve, serve.EXAMPLE),
):
    app.command(cls=Sectioned, epilog=epilog(example))(spread(command))
app.add_typer(study.app, name="study")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"whyso {__version__}")
        raise typer.Exit


@app.callback()
def whyso(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    """Why a language model gave its answer, and how far that explanation can be believed."""


def main() -> None:
    """Exits with 2 after an error that the user can mend, and with 130 after Ctrl-C."""
    warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
    # Python's usual collections take a third of the time to import torch, and seconds at the exit.
    gc.set_threshold(100_000, 20, 50)
    try:
        app(prog_name="whyso")
    except Error as error:
        if os.environ.get("WHYSO_TRACEBACK") == "1":
            raise
        tell(f"error: {error}")
        sys.exit(2)
    except (KeyboardInterrupt, SystemExit) as stop:
        if isinstance(stop, KeyboardInterrupt) or stop.code == 130:
            tell("interrupted.")
            sys.exit(130)
        raise
    finally:
        gc.freeze()
