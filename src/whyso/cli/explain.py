"""`whyso explain`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import whyso
from whyso.cli.inputs import named_values, read_input
from whyso.cli.messages import tell
from whyso.cli.outputs import FORMATS, Destination
from whyso.core.errors import unknown
from whyso.methods import METHODS, by_name
from whyso.units.choices import REMOVALS, UNITS
from whyso.views import THEMES

DEFAULT_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
DEFAULT_IMAGE_MODEL = "microsoft/resnet-50"
EXAMPLE = 'Example: whyso explain "what a great sample sentence !" --out why.html'


def _option(metavar: str, help: str, *choices: str, names: tuple[str, ...] = ()) -> Any:
    listed = f" One of: {', '.join(choices)}." if choices else ""
    return Option(*names, metavar=metavar, help=help + listed, show_default=False)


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
    image: Annotated[Path | None, _option("PATH", "Explain this image instead.")] = None,
    field: Annotated[
        list[str] | None,
        _option("NAME=VALUE", "A named field of the input, such as stars=4. Can be repeated."),
    ] = None,
    stand_in: Annotated[
        list[str] | None,
        _option("NAME=VALUE", "What a field becomes when it is left out. Can be repeated."),
    ] = None,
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
    unit: Annotated[
        str, _option("NAME", "What gets a weight.", *UNITS, names=("--unit", "--representation"))
    ] = "auto",
    removal: Annotated[str, _option("HOW", "How a feature is left out.", *REMOVALS)] = "auto",
    surrogate: Annotated[
        str | None, _option("NAME", "LIME's readable model.", "linear", "tree", "rules")
    ] = None,
    complexity: Annotated[
        str | None, _option("N", 'The most features, levels or rules; or "penalty".')
    ] = None,
    penalty: Annotated[
        float | None, _option("N", "The cost of each feature, level or rule.")
    ] = None,
    selection: Annotated[
        str | None,
        _option("NAME", "Of features.", "forward-selection", "k-lasso", "highest-weights"),
    ] = None,
    proximity: Annotated[
        list[str] | None,
        _option("NAME", "Repeat it to multiply several.", "cosine", "embedding", "metadata"),
    ] = None,
    width: Annotated[
        float | None, _option("N", "Of the proximity's kernel; by default 25.")
    ] = None,
    fidelity: Annotated[
        str | None, _option("NAME", "The loss.", "squared-error", "absolute-error", "log-loss")
    ] = None,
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
    """Explain a classifier's answer on a text or an image."""
    from whyso.api.explain import resolve_method

    if format not in (None, *FORMATS):
        raise unknown("format", format, FORMATS)
    destination = Destination.of(format, out or [], theme, file or image)
    given = read_input(text or [], file, encoding, image, field or [])
    parts = {
        "surrogate": surrogate,
        "complexity": int(complexity) if complexity and complexity.isdecimal() else complexity,
        "penalty": penalty,
        "selection": selection,
        "proximity": tuple(proximity) if proximity else None,
        "width": width,
        "fidelity": fidelity,
    }
    configured = by_name(method, scale=scale, **{k: v for k, v in parts.items() if v is not None})
    resolve_method(configured, unit, removal)  # Before the model loads, which may take minutes.
    if model is None:
        model = DEFAULT_IMAGE_MODEL if image else DEFAULT_MODEL
        tell(f"no --model given, so using {model}")
    # Whatever the user's own model prints must not end up inside the result.
    with redirect_stdout(sys.stderr):
        loaded = whyso.model(
            model,
            labels=None if labels is None else [label.strip() for label in labels.split(",")],
            task=task,  # type: ignore[arg-type]
            hypothesis_template=hypothesis_template,
            stand_ins=named_values(stand_in) if stand_in else None,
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
