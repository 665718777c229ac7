"""`whyso study`."""

import os
import sys
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Typer

from whyso.cli import options, serve
from whyso.cli.messages import tell
from whyso.cli.options import argument, option
from whyso.cli.outputs import Destination
from whyso.cli.sections import Sectioned, epilog
from whyso.core.errors import SettingError
from whyso.core.files import expand
from whyso.core.protection import refuse_overwrite
from whyso.views.sheet.formats import Sheets

if TYPE_CHECKING:
    from whyso.studies.plan import Plan

app = Typer(
    no_args_is_help=True,
    help="Ask people whether explanations help them.",
    epilog=epilog("whyso study create --example flaw --out study"),
)
_RESULTS = Sheets("whyso.studies.results", ("txt", "html", "csv"), "a study's result")
_Folder = Annotated[Path, argument("DIR", "The study's folder.")]


@app.command(cls=Sectioned, epilog=epilog("whyso study create study.toml --out study"))
def create(
    file: Annotated[Path | None, argument("FILE", "The study, in TOML.")] = None,
    out: Annotated[Path | None, option("DIR", "For the study and its answers.")] = None,
    example: Annotated[
        str | None, option("NAME", "A ready study, in place of FILE.", "flaw", "choice")
    ] = None,
) -> None:
    """Choose the items, and explain them in advance."""
    from whyso.studies import store
    from whyso.studies.examples import write_example
    from whyso.studies.material import prepare
    from whyso.studies.plan import read_plan

    if out is None or (file is None) == (example is None):
        raise SettingError("Give a study file or --example, and a folder with --out.")
    plan = file and read_plan(file)
    store.check_free(folder := expand(out))
    file = file or write_example(str(example), folder)
    with redirect_stdout(sys.stderr):
        material = prepare(plan or read_plan(file), expand(file).parent)
    store.create(folder, material)
    tell(f"made a study of {len(material.items)} item(s). Next: whyso study serve {out}")


@app.command(cls=Sectioned, name="serve", epilog=epilog("whyso study serve study --port 8000"))
def serve_study(
    folder: _Folder,
    port: serve.Port = None,
    host: serve.Host = "127.0.0.1",
    allow_host: serve.AllowHost = None,
) -> None:
    """Print the participants' link, and take their answers."""
    listener = serve.listen(host, port, 8570, allow_host)
    from whyso.studies.store import Store
    from whyso.web.study import refuse, study_app

    with closing(Store(folder)) as store:
        serve.announce(listener.address(store.link), "the study")
        listener.serve(
            study_app(store, lambda message: tell(f"error: {message}")), store.link, refuse
        )


@app.command(cls=Sectioned, epilog=epilog("whyso study results study --out answers.csv"))
def results(
    folder: _Folder,
    format: Annotated[str | None, options.format_among(_RESULTS)] = None,
    out: options.Out = None,
    theme: options.Theme = "auto",
) -> None:
    """Give the counts, intervals and tests, or each answer as CSV."""
    from whyso.studies.results import Results
    from whyso.studies.store import NAME, Store

    destination = Destination.of(_RESULTS, format, out or [], theme, folder / NAME)
    with closing(Store(folder)) as store:
        refuse_overwrite(out or [], _inputs(store.material.plan, expand(folder), out or []))
        destination.send(Results(store))


def _inputs(plan: "Plan", folder: Path, outputs: list[Path]) -> list[Path]:
    """The files that a study was made from, as far as its store tells them."""
    from whyso.studies.material import input_files

    # A store does not name its study file, and an older one has paths from that file's folder.
    study_files = [expand(path) for path in outputs if path.suffix.lower() == ".toml"]
    named = [path for start in (folder, folder / "..", Path()) for path in input_files(plan, start)]
    return [path for path in (*study_files, *named) if os.path.exists(path)]  # noqa: PTH110
