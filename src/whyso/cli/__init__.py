"""The `whyso` command."""

import gc
import os
import sys
import warnings
from typing import Annotated

import typer

from whyso.cli import attention, audit, evaluate, glassbox, probe, serve, study
from whyso.cli.explain import EXAMPLE, explain
from whyso.cli.messages import tell
from whyso.core.errors import Error
from whyso.core.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(epilog=EXAMPLE)(explain)
app.command(epilog=attention.EXAMPLE)(attention.attention)
app.command(epilog=evaluate.EXAMPLE)(evaluate.evaluate)
app.command(epilog=audit.EXAMPLE)(audit.audit)
app.command(epilog=glassbox.EXAMPLE)(glassbox.glassbox)
app.command(epilog=probe.EXAMPLE)(probe.probe)
app.command(epilog=serve.EXAMPLE)(serve.serve)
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
