"""`whyso explain`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import whyso
from whyso.cli import options
from whyso.cli.inputs import check_output, read_chat, read_input
from whyso.cli.interrupt import stopping_early
from whyso.cli.methods import MethodOptions
from whyso.cli.models import DEFAULT_IMAGE_MODEL, DEFAULT_MODEL, SOURCES, ModelOptions, or_default
from whyso.cli.options import option
from whyso.cli.outputs import Destination, model_files
from whyso.cli.reasons import PoorOptions
from whyso.comparison.report import COMPARISONS
from whyso.core.errors import SettingError, unknown_choice
from whyso.methods.registry import method_names
from whyso.units.choices import REMOVALS, UNITS
from whyso.views.formats import Views
from whyso.views.kinds import AUDIENCES, EXPLANATIONS, NOTICES

EXAMPLE = 'whyso explain "what a great sample sentence !" --out why.html'


def explain(
    *,
    text: options.Texts = None,
    file: options.File = None,
    encoding: options.Encoding = None,
    image: Annotated[Path | None, option("PATH", "Explain this image instead.")] = None,
    field: Annotated[
        list[str] | None,
        option("NAME=VALUE", "A named field of the input, such as stars=4. Can be repeated."),
    ] = None,
    field_file: Annotated[
        list[str] | None, option("NAME=PATH", "Likewise, a text from a file. These come first.")
    ] = None,
    message: Annotated[
        list[str] | None, option("ROLE=TEXT", "A chat message, as in user=Hello. Can be repeated.")
    ] = None,
    model: Annotated[list[str] | None, option("SOURCE", f"{SOURCES} Repeat it to compare.")] = None,
    method: Annotated[
        list[str] | None, option("NAME", "Repeat it to compare.", "auto", *method_names())
    ] = None,
    target: Annotated[str | None, option("LABEL", "By default the predicted label.")] = None,
    versus: Annotated[str | None, option("LABEL", "Why the target rather than this?")] = None,
    output: Annotated[
        str | None, option("TEXT", "Explain this output. By default, what the model writes.")
    ] = None,
    span: Annotated[
        str | None, option("START:END", "Explain this entity or answer, counted in characters.")
    ] = None,
    unit: Annotated[str, option("NAME", "What gets a weight.", *UNITS)] = "auto",
    removal: Annotated[str, option("HOW", "How a feature is left out.", *REMOVALS)] = "auto",
    fixed: Annotated[
        list[str] | None,
        option("FIELD", "A field or role that is never left out. Can be repeated."),
    ] = None,
    budget: options.Budget = None,
    seconds: Annotated[float | None, option("N", "Give the best answer after this long.")] = None,
    seed: options.Seed = 0,
    audience: Annotated[
        str, option("NAME", "A subject gets a one-page notice.", *AUDIENCES)
    ] = "analyst",
    format: Annotated[str | None, options.format_among(EXPLANATIONS)] = None,
    out: options.Out = None,
    theme: options.Theme = "auto",
    about: ModelOptions,
    settings: MethodOptions,
    poor: PoorOptions,
) -> None:
    """Explain a model's answer, or what it writes."""
    from whyso.api.explain import explain_with_progress, make_explainer, resolve_method
    from whyso.comparison.compare import run_comparison

    names = method or ["auto"]
    comparing = len(names) > 1 or len(model or ()) > 1
    destination = Destination.of(
        _views(audience, comparing),
        format,
        out or [],
        theme,
        file or image,
        about.cache,
        *model_files(model),
        *(poor.poor_file or ()),
        *(Path(each.partition("=")[2]) for each in field_file or ()),
    )
    if message and (text or file or image or field or field_file):
        raise SettingError("Give chat messages or another input, not both.")
    given = (
        read_chat(message)
        if message
        else read_input(
            text or [],
            file,
            encoding,
            image=image,
            fields=field or (),
            field_files=field_file or (),
        )
    )
    check_output(output)
    methods = settings.applied_to(names)
    for each in methods:
        resolve_method(each, unit, removal)  # Before the model loads, which may take minutes.
    choices: dict[str, Any] = {
        "target": _target(target, output, span),
        "fixed": fixed or None,
        "versus": versus,
        "unit": unit,
        "removal": removal,
        "budget": budget,
        "seconds": seconds,
        "seed": seed,
        "poor_reasons": poor.reasons(),
    }
    # Whatever the user's own model prints must not end up inside the result.
    with redirect_stdout(sys.stderr):
        models = about.load(or_default(model, DEFAULT_IMAGE_MODEL if image else DEFAULT_MODEL))
        with stopping_early() as stop:
            result: whyso.Comparison | whyso.Explanation
            if comparing:
                result = run_comparison(models, given, methods, choices, stop=stop)
            else:
                explainer = make_explainer(models.popitem()[1], method=methods[0], **choices)
                result = explain_with_progress(explainer, given, stop)
    destination.send(result)
    if stop.is_set():
        raise KeyboardInterrupt


def _target(label: str | None, output: str | None, span: str | None) -> Any:
    if output is not None:
        if label is not None or span is not None:
            raise SettingError("--output is the target. Leave out --target and --span.")
        return whyso.Output(output)
    if span is None:
        return label
    start, _, end = span.partition(":")
    if not (start.isdecimal() and end.isdecimal()):
        raise SettingError("--span is two places in the text, such as 4:9.")
    return whyso.Span(int(start), int(end), label)


def _views(audience: str, comparing: bool) -> Views:
    if audience not in AUDIENCES:
        raise unknown_choice("audience", audience, AUDIENCES)
    if audience == "subject" and comparing:
        raise SettingError("A notice tells of one explanation. Give one method and one model.")
    return NOTICES if audience == "subject" else COMPARISONS if comparing else EXPLANATIONS
