"""The options that more than one command has, so that each reads the same everywhere."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from whyso.cli.outputs import choices
from whyso.core.errors import SettingError
from whyso.views.formats import THEMES, Views


def option(metavar: str, help: str, *choices: str) -> Any:
    listed = f" One of: {', '.join(choices)}." if choices else ""
    return Option(metavar=metavar, help=help + listed, show_default=False)


def argument(metavar: str, help: str) -> Any:
    return Argument(metavar=metavar, help=help, show_default=False)


def format_among(kind: Views) -> Any:
    return option("NAME", "By default terminal.", *choices(kind))


DATA = (
    "CSV, TSV, JSON, JSON Lines, xlsx, Parquet, a text per line, or a folder per label. "
    '"-" reads standard input.'
)
Texts = Annotated[
    list[str] | None, argument("TEXT", 'The text, or two for a pair. "-" reads standard input.')
]
File = Annotated[Path | None, option("PATH", "Read the text from this file.")]
Encoding = Annotated[
    str | None, option("NAME", "Of the file, such as cp1252. By default detected.")
]
Data = Annotated[Path, argument("FILE", DATA)]
TextColumns = Annotated[list[str] | None, option("COLUMN", "Of the texts. Give two for pairs.")]
TextColumn = Annotated[str | None, option("COLUMN", "Of the texts.")]
LabelColumn = Annotated[str | None, option("COLUMN", "Of the labels.")]
Test = Annotated[Path | None, option("FILE", "Data to score on. By default a fifth is held out.")]
Transformer = Annotated[str | None, option("SOURCE", "A hub name, a folder or file.py:name.")]
Device = Annotated[str | None, option("NAME", "By default a GPU, if there is one.")]
Layers = Annotated[str | None, option("LIST", "As in 0,3-5,-1.")]
Heads = Annotated[str | None, option("LIST", "Of attention, as in 0,3-5,-1.")]
Scale = Annotated[str, option("NAME", "Of the weights.", "auto", "log-odds", "probability")]
Budget = Annotated[int | None, option("N", "The most model calls per explanation.")]
Seed = Annotated[int, option("N", "By default 0.")]
Out = Annotated[list[Path] | None, option("PATH", "Save to this file. Can be repeated.")]
Theme = Annotated[str, option("NAME", "Of a page or picture.", *THEMES)]


def given(values: dict[str, Any]) -> dict[str, Any]:
    """Those that the user set."""
    return {name: value for name, value in values.items() if value is not None and value != []}


def sample_of(sample: str) -> int | None:
    if sample != "all" and not (sample.isdecimal() and len(sample) < 20 and int(sample)):
        raise SettingError('--sample is a number of rows from 1 up, or "all".')
    return None if sample == "all" else int(sample)
