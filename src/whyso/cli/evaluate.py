"""`whyso evaluate`."""

import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import whyso
from whyso.cli import options
from whyso.cli.models import SOURCES, ModelOptions, or_default
from whyso.cli.options import option
from whyso.cli.outputs import Destination, model_files
from whyso.core.errors import SettingError, quote_all
from whyso.evaluation.report import EVALUATIONS
from whyso.methods.registry import by_name
from whyso.testimony.report import TESTIMONIES

if TYPE_CHECKING:
    from whyso.data.examples import Example

EXAMPLE = "whyso evaluate reviews.csv --method lime --method alti --out report.html"
_MEASURES = ("faithfulness", "truth", "randomisation", "stability", "plausibility")


def evaluate(
    file: options.Data,
    *,
    text: options.TextColumns = None,
    label: options.LabelColumn = None,
    encoding: options.Encoding = None,
    model: Annotated[str | None, option("SOURCE", SOURCES)] = None,
    attention: Annotated[
        bool, Option("--attention", help="Test whether attention is an explanation instead.")
    ] = False,
    reasons: Annotated[
        str | None,
        option("WHOSE", 'Test explanations in words instead: "model", "data" or a column.'),
    ] = None,
    method: Annotated[
        list[str] | None,
        option("NAME", "As for explain, or your own file.py:name. Can be repeated."),
    ] = None,
    weights: Annotated[
        list[str] | None,
        option("COLUMN", "Of weights from another tool, as JSON. Can be repeated."),
    ] = None,
    measure: Annotated[
        list[str] | None, option("KIND", "By default all. Can be repeated.", *_MEASURES)
    ] = None,
    unit: Annotated[str, option("NAME", "As for explain.")] = "auto",
    budget: options.Budget = None,
    sample: Annotated[str, option("N", 'How many rows to draw, or "all". By default 50.')] = "50",
    seed: options.Seed = 0,
    format: Annotated[str | None, options.format_among(EVALUATIONS)] = None,
    out: options.Out = None,
    theme: options.Theme = "auto",
    about: ModelOptions,
) -> None:
    """Tell which method to believe, for a model on some data."""
    from whyso.data.sources import read_examples

    sources = file, about.cache, *model_files(model, method)
    views = TESTIMONIES if reasons else EVALUATIONS
    destination = Destination.of(views, format, out or [], theme, *sources)
    given = {
        "--method": method,
        "--weights": weights,
        "--measure": measure,
        "--unit": None if unit == "auto" else unit,
        "--budget": budget,
    }
    if reasons and attention:
        raise SettingError("Give --reasons or --attention, not both.")
    if (attention or reasons) and (stray := options.given(given)):
        what = "attention" if attention else "reasons"
        raise SettingError(f"The tests of {what} take no {quote_all(stray)}. Leave it out.")
    common: dict[str, Any] = {"sample": options.sample_of(sample), "seed": seed}
    examples = read_examples(file, text or None, label, encoding)
    with redirect_stdout(sys.stderr):
        methods = {name: _method(name) for name in method or ()}
        methods |= {column: _column(examples, column) for column in weights or ()}
        loaded = about.load_one(or_default(model)[0])
        result: object
        if reasons:
            result = whyso.cross_examine(loaded, examples, reasons=reasons, **common)
        elif attention:
            result = whyso.evaluate_attention(loaded, examples, **common)
        else:
            common |= {"measures": measure or _MEASURES, "unit": unit, "budget": budget}
            result = whyso.evaluate(loaded, examples, methods or None, **common)
    destination.send(result)


def _method(name: str) -> Any:
    from whyso.api.sources import locate

    return locate(name) if ".py" in name else by_name(name)


def _column(examples: "list[Example]", name: str) -> list[Any]:
    from whyso.data.rows import find_column, parsed

    columns = dict.fromkeys(key for example in examples for key in example.values)
    column = str(find_column(columns, [name], needed=True))
    return [parsed(example.values.get(column)) for example in examples]
