"""`whyso study`: create a study with people, serve it, and report its results."""

import os
import sys
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

import click

from whyso.cli import options
from whyso.cli.commands import CommandGroup, command, example_section, option
from whyso.cli.messages import print_note
from whyso.cli.outputs import Destination
from whyso.cli.serve import bind_server, print_url, server_options
from whyso.core.errors import SettingError
from whyso.core.files import expand
from whyso.core.protection import refuse_overwrite
from whyso.studies.report import RESULTS

if TYPE_CHECKING:
    from whyso.studies.plan import StudyPlan

_FIRST_PORT = 8570
_folder_argument = click.argument(
    "folder", metavar="DIR", type=Path, help="The folder that `whyso study create` made."
)


@command("create", "whyso study create study.toml --out study")
@click.argument("file", type=Path, required=False, help="The TOML file that describes the study.")
@option("--out DIR", "The folder to create, for the study and its answers. Required.", type=Path)
@option(
    "--example NAME", "Create one of the example studies, with no FILE.", choices=("flaw", "choice")
)
def create(file: Path | None, out: Path | None, example: str | None) -> None:
    """Create a study: choose its items, and explain them."""
    from whyso.studies import store
    from whyso.studies.examples import write_example
    from whyso.studies.material import prepare_material
    from whyso.studies.plan import read_plan

    if out is None or (file is None) == (example is None):
        raise SettingError("Give a study file or --example, and a folder with --out.")
    plan = file and read_plan(file)
    store.prepare_folder(folder := expand(out))
    file = file or write_example(str(example), folder)
    with redirect_stdout(sys.stderr):
        material = prepare_material(plan or read_plan(file), expand(file).parent)
    store.create(folder, material)
    print_note(f"made a study of {len(material.items)} item(s). Next: whyso study serve {out}")


@command("serve", "whyso study serve study --port 8000")
@_folder_argument
@server_options(_FIRST_PORT)
def serve(folder: Path, port: int | None, host: str, allow_host: list[str] | None) -> None:
    """Serve a study to participants, and store their answers.

    It prints the link to give to them, and runs until Ctrl-C.
    """
    server = bind_server(host, port, _FIRST_PORT, allow_host)
    from whyso.studies.store import StudyStore
    from whyso.web.study import error_page, study_app

    with closing(StudyStore(folder)) as store:
        print_url("the study", server.url(store.link))
        app = study_app(store, lambda message: print_note(f"error: {message}"))
        server.run(app, store.link, error_page)


@command("results", "whyso study results study --out answers.csv")
@_folder_argument
@options.output(RESULTS)
def results(folder: Path, format: str | None, out: list[Path] | None, theme: str) -> None:
    """Report a study's counts, intervals and tests.

    As CSV, it gives every answer.
    """
    from whyso.studies.analysis import analyse
    from whyso.studies.store import STORE_NAME, StudyStore

    destination = Destination.of(RESULTS, format, out, theme, folder / STORE_NAME)
    with closing(StudyStore(folder)) as store:
        if out:
            refuse_overwrite(out, _source_files(store.material.plan, expand(folder), out))
        destination.write(analyse(store))


def _source_files(plan: "StudyPlan", folder: Path, outputs: list[Path]) -> list[Path]:
    """Return the files that a study may have been made from."""
    from whyso.studies.material import input_files

    # A store does not name its study file, and an older one has paths from that file's folder.
    study_files = [expand(path) for path in outputs if path.suffix.lower() == ".toml"]
    named = [path for start in (folder, folder / "..", Path()) for path in input_files(plan, start)]
    return [path for path in (*study_files, *named) if os.path.exists(path)]  # noqa: PTH110


study = CommandGroup(
    "study",
    commands=[create, serve, results],
    help="Run a study of whether explanations help people.",
    epilog=example_section("whyso study create --example flaw --out study"),
)
