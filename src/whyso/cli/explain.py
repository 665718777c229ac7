"""`whyso explain`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import whyso
from whyso.cli.inputs import read_input
from whyso.cli.messages import tell
from whyso.cli.outputs import FORMATS, Destination
from whyso.core.document import Document
from whyso.core.errors import unknown
from whyso.methods import METHODS, by_name
from whyso.units.segment import UNITS
from whyso.views import THEMES

DEFAULT_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
EXAMPLE = 'Example: whyso explain "what a great sample sentence !" --out why.html'


def _option(metavar: str, help: str, *choices: str) -> Any:
    listed = f" One of: {', '.join(choices)}." if choices else ""
    return Option(metavar=metavar, help=help + listed, show_default=False)


def explain(
    text: Annotated[
        list[str] | None,
        Argument(
            metavar="TEXT",
            help='The text, or two for a pair. "-" reads standard input.',
            show_default=False,
        ),
    ] = None,
    file: Annotated[Path | None, _option("PATH", "Read the text from this file.")] = None,
    encoding: Annotated[str | None, _option("NAME", "Of the file; by default UTF-8.")] = None,
    model: Annotated[
        str | None,
        _option("SOURCE", "A hub name, a folder, a .skops file or file.py:name."),
    ] = None,
    labels: Annotated[
        str | None, _option("A,B", "Names for the model's scores, or zero-shot candidates.")
    ] = None,
    task: Annotated[
        str | None,
        _option(
            "KIND", "Where the model does not say.", "single-label", "multi-label", "regression"
        ),
    ] = None,
    hypothesis_template: Annotated[
        str | None, _option("TEXT", 'For zero-shot, as in "This example is {}.".')
    ] = None,
    device: Annotated[str | None, _option("NAME", "By default a GPU, if there is one.")] = None,
    trust: Annotated[
        list[str] | None, _option("TYPE", "A type in a .skops file that you vouch for.")
    ] = None,
    method: Annotated[str, _option("NAME", "By default lime.", *METHODS)] = "auto",
    target: Annotated[str | None, _option("LABEL", "By default the predicted label.")] = None,
    versus: Annotated[str | None, _option("LABEL", "Why the target rather than this?")] = None,
    unit: Annotated[str, _option("NAME", "What gets a weight.", *UNITS)] = "auto",
    removal: Annotated[str, _option("HOW", "By default delete.", "delete", "mask")] = "auto",
    scale: Annotated[
        str, _option("NAME", "Of the weights.", "auto", "log-odds", "probability")
    ] = "auto",
    budget: Annotated[int | None, _option("N", "The most model calls.")] = None,
    seconds: Annotated[float | None, _option("N", "Stop drawing edits after this long.")] = None,
    seed: Annotated[int, _option("N", "By default 0.")] = 0,
    format: Annotated[str | None, _option("NAME", "By default terminal.", *FORMATS)] = None,
    out: Annotated[
        list[Path] | None, _option("PATH", "Save to this file. Can be repeated.")
    ] = None,
    theme: Annotated[str, _option("NAME", "Of a page or picture.", *THEMES)] = "auto",
) -> None:
    """Explain a text classifier's answer."""
    if format not in (None, *FORMATS):
        raise unknown("format", format, FORMATS)
    destination = Destination.of(format, out or [], theme, file)
    given = Document.of(read_input(text or [], file, encoding)).input
    configured = by_name(method, scale=scale)
    if model is None:
        tell(f"no --model given, so using {DEFAULT_MODEL}")
    # Whatever the user's own model prints must not end up inside the result.
    with redirect_stdout(sys.stderr):
        loaded = whyso.model(
            DEFAULT_MODEL if model is None else model,
            labels=None if labels is None else [label.strip() for label in labels.split(",")],
            task=task,  # type: ignore[arg-type]
            hypothesis_template=hypothesis_template,
            device=device,
            trusted=trust or (),
        )
        why = whyso.explain(
            loaded,
            given,
            method=configured,
            target=target,
            versus=versus,
            unit=unit,
            removal=removal,
            budget=budget,
            seconds=seconds,
            seed=seed,
        )
    destination.send(why)
