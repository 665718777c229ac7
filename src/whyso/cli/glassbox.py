"""`whyso glassbox`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import whyso
from whyso.cli import options
from whyso.cli.options import option
from whyso.cli.outputs import OVERVIEWS, TRADEOFFS, Destination
from whyso.core.errors import SettingError, listing

EXAMPLE = "Example: whyso glassbox reviews.csv --kind automaton --out model.json --out model.html"


def glassbox(
    file: Annotated[
        Path | None,
        Argument(metavar="FILE", help="Texts with labels, as for evaluate.", show_default=False),
    ] = None,
    kind: Annotated[
        list[str] | None, option("NAME", "To train.", "linear", "tree", "rules", "automaton")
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
    text: Annotated[str | None, option("COLUMN", "Of the texts.")] = None,
    label: options.LabelColumn = None,
    encoding: options.Encoding = None,
    model: Annotated[
        str | None, option("SOURCE", "Your own. Alone, it gets a card of how readable it is.")
    ] = None,
    labels: options.Labels = None,
    task: options.Task = None,
    threshold: options.Threshold = None,
    hypothesis_template: options.HypothesisTemplate = None,
    template: options.Template = None,
    served_model: options.ServedModel = None,
    device: options.Device = None,
    windows: options.Windows = False,
    trust: options.Trust = None,
    seed: Annotated[int, option("N", "Of the rows that are held out. By default 0.")] = 0,
    format: Annotated[
        str | None, option("NAME", "By default terminal.", *TRADEOFFS.choices)
    ] = None,
    out: options.Out = None,
    theme: options.Theme = "auto",
) -> None:
    """Train a classifier that can be read whole, or see how readable your own is."""
    _check(file, kind or [], size or [], compare, imitate, model)
    views = TRADEOFFS if compare else OVERVIEWS
    saved = Path(model) if model and "\0" not in model else None
    destination = Destination.of(views, format, out or [], theme, file, test, saved)
    unused: dict[str, object] = {"--positive": positive} if compare else {}
    if not (compare or kind):
        unused = {"--size": size, "--positive": positive, "--test": test, "--label": label}
    if stray := [name for name, value in unused.items() if value is not None]:
        raise SettingError(
            f"{listing(stray)} is for training one model, with --kind. Leave it out."
        )
    read: dict[str, Any] = {"text": text, "encoding": encoding}
    with redirect_stdout(sys.stderr):
        loaded = model and whyso.model(
            options.source_of(model, served_model, None, None),
            template=template,
            labels=options.listed(labels),
            task=task,  # type: ignore[arg-type]
            threshold=threshold,
            hypothesis_template=hypothesis_template,
            device=device,
            windows=windows,
            trusted=trust or (),
        )
        taught: dict[str, Any] = read | {"label": label, "test": test, "seed": seed}
        result: object
        if compare:
            taught |= {"kinds": kind, "sizes": size}
            result = whyso.size_up(file, loaded, imitate=imitate, **taught)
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
            "Give --kind to train a glass box, --compare to try them all, or --model alone to see "
            "how readable that is."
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
