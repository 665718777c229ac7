"""`whyso glassbox`: train a readable classifier, or rate how readable another model is."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

import whyso
from whyso.cli import models, options
from whyso.cli.commands import command, option
from whyso.cli.models import ModelFlags
from whyso.cli.outputs import Destination
from whyso.core.errors import SettingError, quote_all
from whyso.glassbox.report import OVERVIEWS, TRADEOFFS


@command("glassbox", "whyso glassbox reviews.csv --kind automaton --out model.json")
@click.argument("file", type=Path, required=False, help=options.DATA_HELP)
@option(
    "--kind NAME",
    "The kind of classifier to train. Several need --compare. Default: linear, or with --compare "
    "every kind.",
    choices=("linear", "tree", "rules", "automaton"),
    multiple=True,
)
@option(
    "--size N",
    "The most words of a linear model, tests of a tree, rules of a list or arcs of an automaton. "
    "Several need --compare. Default: 100 words or arcs, or 15 tests or rules.",
    type=int,
    multiple=True,
)
@option(
    "--positive LABEL",
    "For --kind rules: the label whose probability falls from each rule to the next. Default: the "
    "second label, unless the first is much rarer.",
)
@option("--compare", "Train several kinds and sizes, and report accuracy against size.")
@option("--imitate", "Train on the predictions of --model, in place of the data's labels.")
@options.test_data
@option("--text COLUMN", "The data's column of texts. Default: found by its name.")
@options.label_column
@options.encoding
@option(
    "--model SOURCE",
    f"Your own model: {models.SOURCES}. It is used by --compare or --imitate. With neither, "
    "nothing is trained, and the report rates how readable this model is.",
)
@options.seed
@options.output(TRADEOFFS, " Only --compare gives csv, png and svg.")
@models.model_options
def glassbox(
    file: Path | None,
    kind: list[Any] | None,
    size: list[int] | None,
    positive: str | None,
    compare: bool,
    imitate: bool,
    test: Path | None,
    label: str | None,
    model: str | None,
    seed: int,
    format: str | None,
    out: list[Path] | None,
    theme: str,
    model_flags: ModelFlags,
    **arguments: Any,
) -> None:
    """Train a readable classifier, or rate how readable yours is.

    A glass box is a text classifier that is small enough for a person to read whole.
    """
    only_rates = bool(model) and not (kind or compare or imitate)
    if file is None and not only_rates:
        raise SettingError(
            "There is no data to train on. Give a FILE of texts with labels, or --model alone to "
            "see how readable that is."
        )
    if imitate and not model:
        raise SettingError("There is no model to imitate. Give --model.")
    if not compare and max(len(kind or ()), len(size or ())) > 1:
        raise SettingError("Give one --kind and one --size, or add --compare.")
    if kind and model and not (compare or imitate):
        raise SettingError(
            "Add --imitate to train on that model's answers, or --compare to set it beside them."
        )
    inputs = file, test, model_flags.cache, *models.model_files(model)
    destination = Destination.of(TRADEOFFS if compare else OVERVIEWS, format, out, theme, *inputs)
    if only_rates:
        _refuse_unused({"--size": size, "--positive": positive, "--test": test, "--label": label})
    elif compare:
        _refuse_unused({"--positive": positive})
    training: dict[str, Any] = arguments | {"label": label, "test": test, "seed": seed}
    with redirect_stdout(sys.stderr):
        loaded = model_flags.load_one(model) if model else None
        result: object
        if only_rates:
            result = whyso.overview(loaded, file, **arguments)
        elif compare:
            training["imitate" if imitate else "against"] = loaded
            result = whyso.size_up(file, kinds=kind, sizes=size, **training)
        else:
            training |= {"kind": kind[0] if kind else "linear", "size": size[0] if size else None}
            result = whyso.fit_glassbox(file, imitate=loaded, positive=positive, **training)
    destination.write(result)


def _refuse_unused(values: dict[str, object]) -> None:
    if unused := options.without_unset(values):
        raise SettingError(
            f"{quote_all(unused)} is for training one model, with --kind. Leave it out."
        )
