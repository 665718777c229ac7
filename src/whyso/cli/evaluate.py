"""`whyso evaluate`: measure explanation methods, attention or written reasons on a data set."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import whyso
from whyso.cli import models, options
from whyso.cli.commands import command, option
from whyso.cli.methods import MethodFlags, setting_option
from whyso.cli.models import ModelFlags
from whyso.cli.outputs import Destination
from whyso.core.errors import SettingError, quote_all
from whyso.evaluation.report import EVALUATIONS
from whyso.methods.registry import by_names
from whyso.models.files import SCRIPT_PATTERN
from whyso.testimony.report import TESTIMONIES
from whyso.units.choices import TEXT_UNITS

if TYPE_CHECKING:
    from whyso.data.examples import Example

_MEASURES = ("faithfulness", "truth", "randomisation", "stability", "plausibility")


@command("evaluate", "whyso evaluate reviews.csv --method lime --method alti --out report.html")
@options.data_file
@options.data_columns
@option("--model SOURCE", f"The model to explain: {models.SOURCES}. {models.DEFAULT_HELP}")
@option("--attention", "Test whether the model's attention explains it, in place of the methods.")
@option(
    "--reasons WHOSE",
    'Test explanations in words, in place of the methods: "model" for those that the model writes, '
    '"data" for those in the data, or the name of their column.',
)
@option(
    "--method NAME",
    "A method to evaluate: any of `whyso explain` that gives weights, or your own function as "
    "file.py:name. Default: lime, shapley, occlusion, and others that suit the model.",
    multiple=True,
)
@setting_option
@option(
    "--weights COLUMN",
    "Also evaluate another tool's weights, which this column of the data holds as JSON.",
    multiple=True,
)
@option(
    "--measure KIND",
    "What to measure of each method. Default: all that the model and the data allow.",
    choices=_MEASURES,
    multiple=True,
)
@option(
    "--unit NAME",
    "The parts of a text that get weights. Default: auto, which is words unless it is very long.",
    default="auto",
    choices=("auto", *TEXT_UNITS),
)
@options.budget
@option("--sample N", 'The number of random rows to use, or "all". Default: 50.', default="50")
@options.seed
@options.output(EVALUATIONS)
@models.model_options
def evaluate(
    file: Path,
    text: list[str] | None,
    label: str | None,
    encoding: str | None,
    model: str | None,
    attention: bool,
    reasons: str | None,
    method: list[str] | None,
    setting: list[str] | None,
    weights: list[str] | None,
    measure: list[str] | None,
    unit: str,
    budget: int | None,
    sample: str,
    seed: int,
    format: str | None,
    out: list[Path] | None,
    theme: str,
    model_flags: ModelFlags,
) -> None:
    """Measure which explanation method suits a model and its data.

    It runs each method on a sample of the rows, scores the explanations, and recommends the best.
    """
    from whyso.data.loading import read_examples

    inputs = file, model_flags.cache, *models.model_files(model, *method or ())
    destination = Destination.of(
        TESTIMONIES if reasons else EVALUATIONS, format, out, theme, *inputs
    )
    for_methods = {
        "--method": method,
        "--setting": setting,
        "--weights": weights,
        "--measure": measure,
        "--unit": None if unit == "auto" else unit,
        "--budget": budget,
    }
    if reasons and attention:
        raise SettingError("Give --reasons or --attention, not both.")
    if (attention or reasons) and (unused := options.without_unset(for_methods)):
        tested = "attention" if attention else "reasons"
        raise SettingError(f"The tests of {tested} take no {quote_all(unused)}. Leave it out.")
    arguments: dict[str, Any] = {"sample": options.parse_sample(sample), "seed": seed}
    examples = read_examples(file, text, label, encoding)
    with redirect_stdout(sys.stderr):
        methods = _load_methods(method or [], MethodFlags().settings(setting))
        methods |= {column: _read_weights(examples, column) for column in weights or ()}
        loaded = model_flags.load_one(models.use_default_model() if model is None else model)
        result: object
        if reasons:
            result = whyso.cross_examine(loaded, examples, reasons=reasons, **arguments)
        elif attention:
            result = whyso.evaluate_attention(loaded, examples, **arguments)
        else:
            arguments |= {"measures": measure or _MEASURES, "unit": unit, "budget": budget}
            result = whyso.evaluate(loaded, examples, methods or None, **arguments)
    destination.write(result)


def _load_methods(names: list[str], settings: dict[str, Any]) -> dict[str, Any]:
    """Return each --method by name: a function from a script, or a method with its settings."""
    from whyso.api.sources import locate

    registered = [name for name in names if not SCRIPT_PATTERN.fullmatch(name)]
    if settings and not registered:
        raise SettingError("--setting is for a method that is given by name. Add --method NAME.")
    methods = dict(zip(registered, by_names(registered, **settings), strict=True))
    return {name: methods[name] if name in methods else locate(name) for name in names}


def _read_weights(examples: "list[Example]", name: str) -> list[Any]:
    """Return the parsed value of one column for each row."""
    from whyso.data.rows import find_column, parse_cell

    columns = dict.fromkeys(key for example in examples for key in example.values)
    column = str(find_column(columns, [name], needed=True))
    return [parse_cell(example.values.get(column)) for example in examples]
