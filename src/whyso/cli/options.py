"""What the commands' options have in common."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import whyso
from whyso.models.hosted.endpoint import is_address
from whyso.views import THEMES

DEFAULT_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def option(metavar: str, help: str, *choices: str, names: tuple[str, ...] = ()) -> Any:
    listed = f" One of: {', '.join(choices)}." if choices else ""
    return Option(*names, metavar=metavar, help=help + listed, show_default=False)


Texts = Annotated[
    list[str] | None,
    Argument(
        metavar="TEXT",
        help='The text, or two for a pair. "-" reads standard input.',
        show_default=False,
    ),
]
File = Annotated[Path | None, option("PATH", "Read the text from this file.")]
Encoding = Annotated[str | None, option("NAME", "Of the file; by default UTF-8.")]
Data = Annotated[
    Path,
    Argument(
        metavar="FILE",
        help="CSV, TSV, JSON, JSON Lines, xlsx, Parquet, a text per line, or a folder per label. "
        '"-" reads standard input.',
        show_default=False,
    ),
]
TextColumns = Annotated[list[str] | None, option("COLUMN", "Of the texts. Give two for pairs.")]
LabelColumn = Annotated[str | None, option("COLUMN", "Of the labels.")]
Test = Annotated[Path | None, option("FILE", "Data to score on. By default a fifth is held out.")]
PoorWords = Annotated[
    list[str] | None, option("WORD", "A word or phrase that should not decide. Can be repeated.")
]
PoorFile = Annotated[Path | None, option("FILE", "Of such words, one on each line.")]
PoorPatterns = Annotated[list[str] | None, option("REGEX", "Likewise, a pattern.")]
PoorGroups = Annotated[
    list[str] | None, option("A,B", "Likewise, words to swap for each other, as in he,she.")
]
Device = Annotated[str | None, option("NAME", "By default a GPU, if there is one.")]
Windows = Annotated[
    bool, Option("--windows", help="Read a text that is over the model's limit in windows.")
]
FullPrecision = Annotated[bool, Option("--full-precision", help="Never score edits in 16 bits.")]
Layers = Annotated[str | None, option("LIST", "Of attention, as in 0,3-5,-1.")]
Heads = Annotated[str | None, option("LIST", "Of attention, as in 0,3-5,-1.")]
Out = Annotated[list[Path] | None, option("PATH", "Save to this file. Can be repeated.")]
Theme = Annotated[str, option("NAME", "Of a page or picture.", *THEMES)]
Labels = Annotated[
    str | None, option("A,B", "Names for the model's scores, or zero-shot candidates.")
]
Task = Annotated[
    str | None,
    option(
        "KIND",
        "Where the model does not say.",
        "single-label",
        "multi-label",
        "regression",
        "generation",
        "similarity",
    ),
]
Threshold = Annotated[float | None, option("N", "The score from which a label is decided.")]
HypothesisTemplate = Annotated[
    str | None, option("TEXT", 'For zero-shot, as in "This example is {}.".')
]
Template = Annotated[
    str | None,
    option("TEXT", "A language model's prompt, with {text} in it. With --labels, it classifies."),
]
MaxTokens = Annotated[int | None, option("N", "The most that a model writes; by default 40.")]
ServedModel = Annotated[str | None, option("NAME", "On the server whose address is --model.")]
Cache = Annotated[Path | None, option("PATH", "Keep that server's replies in this file.")]
Concurrency = Annotated[int | None, option("N", "The most requests to it at a time; by default 4.")]
Trust = Annotated[list[str] | None, option("TYPE", "A type in a .skops file that you vouch for.")]


def listed(names: str | None) -> list[str] | None:
    """From "a, b" to a list."""
    return None if names is None else [name.strip() for name in names.split(",")]


def source_of(
    name: str, served: str | None, cache: Path | None, concurrency: int | None
) -> "str | whyso.Endpoint":
    if is_address(name):
        return whyso.Endpoint(
            name, served, cache=cache, concurrency=4 if concurrency is None else concurrency
        )
    return name


def poor_reasons(
    words: list[str] | None,
    file: Path | None,
    patterns: list[str] | None,
    groups: list[str] | None,
    fields: list[str] | None = None,
) -> "whyso.PoorReasons | None":
    from whyso.data.words import read_words

    words = [*(words or ()), *(read_words(file) if file else ())]
    if not (words or patterns or groups or fields):
        return None
    swaps = [group.split(",") for group in groups or ()]
    return whyso.PoorReasons(
        words=words or (), patterns=patterns or (), fields=fields or (), groups=swaps
    )
