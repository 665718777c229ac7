"""`whyso glassbox`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import whyso
from whyso.cli import options
from whyso.cli.models import ModelOptions
from whyso.cli.options import option
from whyso.cli.outputs import Destination, choices, model_files
from whyso.core.errors import SettingError, quote_all
from whyso.glassbox.report import OVERVIEWS, TRADEOFFS

EXAMPLE = "whyso glassbox reviews.csv --kind automaton --out model.json"


def glassbox(
    file: Annotated[Path | None, options.argument("FILE", options.DATA)] = None,
    *,
    kind: Annotated[
        list[str] | None,
        option("NAME", "To train; by default linear.", "linear", "tree", "rules", "automaton"),
    ] = None,
    size: Annotated[list[int] | None, option("N", "The most words, tests, rules or arcs.")] = None,
    positive: Annotated[str | None, option("LABEL", "For rules: whose chances fall.")] = None,
    compare: Annotated[
        bool,
        Option("--compare", help="Plot accuracy against size. --kind and --size can be repeated."),
    ] = False,
    imitate: Annotated[
        bool, Option("--imitate", help="Train on the model's answers, for a global surrogate.")
    ] = False,
    test: options.Test = None,
    text: options.TextColumn = None,
    label: options.LabelColumn = None,
    encoding: options.Encoding = None,
    model: Annotated[
        str | None, option("SOURCE", "Your own. Alone, it gets a card of how readable it is.")
    ] = None,
    seed: options.Seed = 0,
    format: Annotated[
        str | None,
        option(
            "NAME", "By default terminal; csv, png and svg need --compare.", *choices(TRADEOFFS)
        ),
    ] = None,
    out: options.Out = None,
    theme: options.Theme = "auto",
    about: ModelOptions,
) -> None:
    """Train a classifier that can be read whole, or rate your own."""
    kind = kind or (["linear"] if file and not compare and (imitate or not model) else None)
    _check(file, kind or [], size or [], compare, imitate, model)
    views = TRADEOFFS if compare else OVERVIEWS
    sources = file, test, about.cache, *model_files(model)
    destination = Destination.of(views, format, out or [], theme, *sources)
    unused: dict[str, object] = {"--positive": positive} if compare else {}
    if not (compare or kind):
        unused = {"--size": size, "--positive": positive, "--test": test, "--label": label}
    if stray := options.given(unused):
        raise SettingError(
            f"{quote_all(stray)} is for training one model, with --kind. Leave it out."
        )
    read: dict[str, Any] = {"text": text, "encoding": encoding}
    with redirect_stdout(sys.stderr):
        loaded = about.load_one(model) if model else None
        taught: dict[str, Any] = read | {"label": label, "test": test, "seed": seed}
        result: object
        if compare:
            taught |= {"kinds": kind, "sizes": size, "imitate" if imitate else "against": loaded}
            result = whyso.size_up(file, **taught)
        elif kind:
            taught |= {"kind": kind[0], "size": size[0] if size else None}
            result = whyso.fit_glassbox(file, imitate=loaded, positive=positive, **taught)
        else:
            result = whyso.overview(loaded, file, **read)
    destination.send(result)


def _check(
    file: Path | None,
    kinds: list[str],
    sizes: list[int],
    compare: bool,
    imitate: bool,
    model: str | None,
) -> None:
    if not (kinds or compare) and (imitate or not model):
        raise SettingError(
            "Give a FILE to train a glass box on, or --model alone to see how readable that is."
        )
    if (kinds or compare) and file is None:
        raise SettingError("There is no data to train on. Give a FILE of texts with labels.")
    if imitate and not model:
        raise SettingError("There is no model to imitate. Give --model.")
    if not compare and max(len(kinds), len(sizes)) > 1:
        raise SettingError("Give one --kind and one --size, or add --compare.")
    if kinds and model and not (compare or imitate):
        raise SettingError(
            "Add --imitate to train on that model's answers, or --compare to set it beside them."
        )
