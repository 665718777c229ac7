"""`whyso explain`: explain one input, or compare methods or models on it."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import whyso
from whyso.cli import models, options
from whyso.cli.commands import command, option
from whyso.cli.inputs import parse_chat, read_fields, read_texts, warn_if_output_is_file
from whyso.cli.interrupt import stop_on_interrupt
from whyso.cli.methods import MethodFlags, make_methods, method_options
from whyso.cli.models import ModelFlags
from whyso.cli.outputs import Destination
from whyso.cli.reasons import PoorReasonFlags, poor_reason_options
from whyso.comparison.report import COMPARISONS
from whyso.core.errors import InputError, SettingError
from whyso.core.types import UserInput
from whyso.methods.registry import method_names
from whyso.units.choices import REMOVALS, UNITS
from whyso.views.explanation.formats import AUDIENCES, EXPLANATIONS, for_audience
from whyso.views.formats import Views

EXAMPLE = 'whyso explain "what a great sample sentence !" --out why.html'


@command("explain", EXAMPLE)
@options.text_input
@option("--image PATH", "Explain the image in this file, in place of a text.", type=Path)
@option(
    "--field NAME=VALUE",
    'A named field of the input, as in stars=4. TEXT then becomes the field "text".',
    multiple=True,
)
@option("--field-file NAME=PATH", "A named field whose text is read from a file.", multiple=True)
@option(
    "--message ROLE=TEXT", "A message of a chat that is the input, as in user=Hi.", multiple=True
)
@option(
    "--model SOURCE",
    f"The model to explain: {models.SOURCES}. Several are compared. {models.DEFAULT_HELP} An image "
    "gets ResNet-50.",
    multiple=True,
)
@option(
    "--method NAME",
    "The explanation method. Several are compared. Default: auto, which is lime, or exact for a "
    "glass box.",
    choices=lambda: ["auto", *method_names()],
    multiple=True,
)
@option("--target LABEL", "The label to explain. Default: the predicted label.")
@option("--versus LABEL", "Explain why the model gives the target and not this label or output.")
@option("--output TEXT", "For a language model: the output to explain. Default: what it writes.")
@option(
    "--span START:END",
    "For a tagger or question answering: the entity or answer to explain, as character offsets. "
    "Default: the model's own.",
)
@option(
    "--unit NAME",
    "The parts of the input that are the features, and get weights. Default: auto, which is words, "
    "larger parts of a very long text, or superpixels of an image.",
    default="auto",
    choices=UNITS,
)
@option(
    "--removal HOW",
    "How a feature is left out of the input. Default: auto, which is delete, or mask for an image.",
    default="auto",
    choices=REMOVALS,
)
@option("--fixed FIELD", "A field, or a role in a chat, that is never left out.", multiple=True)
@options.budget
@option("--seconds N", "Stop after about N seconds, with the best result so far.", type=float)
@options.seed
@option(
    "--audience NAME",
    "Whom the report is for. The subject of a decision gets a one-page notice in plain language. "
    "Default: analyst.",
    default="analyst",
    choices=AUDIENCES,
)
@options.output(EXPLANATIONS)
@models.model_options
@method_options
@poor_reason_options
def explain(
    text: tuple[str, ...],
    file: Path | None,
    encoding: str | None,
    image: Path | None,
    field: list[str] | None,
    field_file: list[str] | None,
    message: list[str] | None,
    model: list[str] | None,
    method: list[str] | None,
    target: str | None,
    output: str | None,
    span: str | None,
    audience: str,
    format: str | None,
    out: list[Path] | None,
    theme: str,
    setting: list[str] | None,
    model_flags: ModelFlags,
    method_flags: MethodFlags,
    poor_reason_flags: PoorReasonFlags,
    **arguments: Any,
) -> None:
    """Explain a model's prediction, or the text that it writes.

    It shows which parts of one input the answer depends on, and checks that on edited inputs.
    """
    from whyso.api.explain import explain_with_progress, make_explainer, resolve_method
    from whyso.api.inputs import document_of
    from whyso.comparison.compare import run_comparison

    names = method or ["auto"]
    comparing = len(names) > 1 or len(model or ()) > 1
    inputs = [
        file or image,
        model_flags.cache,
        *models.model_files(*model or ()),
        *(poor_reason_flags.poor_file or ()),
        *(Path(pair.partition("=")[2]) for pair in field_file or ()),
    ]
    destination = Destination.of(_views(audience, comparing), format, out, theme, *inputs)

    given: UserInput
    if message:
        if text or file or image or field or field_file:
            raise SettingError("Give chat messages or another input, not both.")
        given = parse_chat(message)
    elif image:
        if text or file or field or field_file:
            raise InputError("Give an image or a text, not both.")
        given = image
    elif field or field_file:
        main_text = read_texts(text, file, encoding) if text or file else None
        given = read_fields(main_text, field or (), field_file or (), encoding)
    else:
        given = read_texts(text, file, encoding)

    # All is checked before the model loads, which may take minutes.
    document_of(given)
    warn_if_output_is_file(output)
    methods = make_methods(names, method_flags.settings(setting))
    for each in methods:
        resolve_method(each, arguments["unit"], arguments["removal"])
    arguments["target"] = _parse_target(target, output, span)
    arguments["poor_reasons"] = poor_reason_flags.reasons()

    default = models.DEFAULT_IMAGE_MODEL if image else models.DEFAULT_MODEL
    # Whatever the user's own model prints must not end up inside the result.
    with redirect_stdout(sys.stderr):
        loaded = model_flags.load(model or [models.use_default_model(default)])
        with stop_on_interrupt() as stop:
            result: whyso.Comparison | whyso.Explanation
            if comparing:
                result = run_comparison(loaded, given, methods, arguments, stop=stop)
            else:
                explainer = make_explainer(loaded.popitem()[1], method=methods[0], **arguments)
                result = explain_with_progress(explainer, given, stop)
    destination.write(result)
    if stop.is_set():
        raise KeyboardInterrupt


def _parse_target(label: str | None, output: str | None, span: str | None) -> Any:
    """Return the library's `target` for --target, --output and --span."""
    if output is not None:
        if label is not None or span is not None:
            raise SettingError("--output is the target. Leave out --target and --span.")
        return whyso.Output(output)
    if span is None:
        return label
    start, _, end = span.partition(":")
    if not (start.isdecimal() and end.isdecimal()):
        raise SettingError("--span takes two character offsets in the text, such as 4:9.")
    return whyso.Span(int(start), int(end), label)


def _views(audience: str, comparing: bool) -> Views:
    views = for_audience(audience)
    if audience == "subject" and comparing:
        raise SettingError("A notice is about one explanation. Give one method and one model.")
    return COMPARISONS if comparing else views
