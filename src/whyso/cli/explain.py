"""`whyso explain`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import whyso
from whyso.cli import options
from whyso.cli.inputs import named_values, read_chat, read_input
from whyso.cli.interrupt import stopping_early
from whyso.cli.messages import tell
from whyso.cli.options import DEFAULT_MODEL, option
from whyso.cli.outputs import COMPARISONS, EXPLANATIONS, NOTICES, Destination, Views
from whyso.core.errors import SettingError, unknown
from whyso.methods import METHODS, by_names
from whyso.units.choices import REMOVALS, UNITS
from whyso.views import AUDIENCES

DEFAULT_IMAGE_MODEL = "microsoft/resnet-50"
EXAMPLE = 'Example: whyso explain "what a great sample sentence !" --out why.html'


def explain(
    text: options.Texts = None,
    file: options.File = None,
    image: Annotated[Path | None, option("PATH", "Explain this image instead.")] = None,
    field: Annotated[
        list[str] | None,
        option("NAME=VALUE", "A named field of the input, such as stars=4. Can be repeated."),
    ] = None,
    message: Annotated[
        list[str] | None, option("ROLE=TEXT", "A chat message, as in user=Hello. Can be repeated.")
    ] = None,
    stand_in: Annotated[
        list[str] | None,
        option("NAME=VALUE", "What a field becomes when it is left out. Can be repeated."),
    ] = None,
    encoding: options.Encoding = None,
    model: Annotated[
        list[str] | None,
        option(
            "SOURCE",
            "A hub name, a folder, a .skops file, file.py:name or an address. Repeat it to "
            "compare.",
        ),
    ] = None,
    labels: options.Labels = None,
    task: options.Task = None,
    threshold: options.Threshold = None,
    hypothesis_template: options.HypothesisTemplate = None,
    template: options.Template = None,
    served_model: options.ServedModel = None,
    cache: options.Cache = None,
    concurrency: options.Concurrency = None,
    max_tokens: options.MaxTokens = None,
    device: options.Device = None,
    windows: options.Windows = False,
    full_precision: options.FullPrecision = False,
    trust: options.Trust = None,
    method: Annotated[
        list[str] | None, option("NAME", "By default lime. Repeat it to compare.", *METHODS)
    ] = None,
    target: Annotated[str | None, option("LABEL", "By default the predicted label.")] = None,
    output: Annotated[
        str | None, option("TEXT", "Explain this output. By default, what the model writes.")
    ] = None,
    span: Annotated[
        str | None, option("START:END", "Explain this entity or answer, counted in characters.")
    ] = None,
    fixed: Annotated[
        list[str] | None,
        option("FIELD", "A field or role that is never left out. Can be repeated."),
    ] = None,
    versus: Annotated[str | None, option("LABEL", "Why the target rather than this?")] = None,
    unit: Annotated[
        str, option("NAME", "What gets a weight.", *UNITS, names=("--unit", "--representation"))
    ] = "auto",
    removal: Annotated[str, option("HOW", "How a feature is left out.", *REMOVALS)] = "auto",
    surrogate: Annotated[
        str | None, option("NAME", "LIME's readable model.", "linear", "tree", "rules")
    ] = None,
    complexity: Annotated[
        str | None, option("N", 'The most features, levels or rules; or "penalty".')
    ] = None,
    penalty: Annotated[
        float | None, option("N", "The cost of each feature, level or rule.")
    ] = None,
    selection: Annotated[
        str | None,
        option("NAME", "Of features.", "forward-selection", "k-lasso", "highest-weights"),
    ] = None,
    proximity: Annotated[
        list[str] | None,
        option("NAME", "Repeat it to multiply several.", "cosine", "embedding", "metadata"),
    ] = None,
    width: Annotated[float | None, option("N", "Of the proximity's kernel; by default 25.")] = None,
    fidelity: Annotated[
        str | None,
        option("NAME", "The loss.", "squared-error", "absolute-error", "log-loss", "blended-loss"),
    ] = None,
    layers: options.Layers = None,
    heads: options.Heads = None,
    steps: Annotated[int | None, option("N", "Of integrated gradients; by default enough.")] = None,
    baseline: Annotated[
        str | None, option("TOKEN", "Of integrated gradients; by default mask.")
    ] = None,
    pairs: Annotated[int | None, option("N", "Of interactions: the most to show.")] = None,
    precision: Annotated[float | None, option("N", "Of an anchor; by default 0.95.")] = None,
    candidates: Annotated[
        int | None, option("N", "Of a counterfactual with --removal fill: words per place.")
    ] = None,
    confidence: Annotated[
        float | None, option("N", "The share that a sufficient set keeps; by default 0.9.")
    ] = None,
    poor_word: options.PoorWords = None,
    poor_file: options.PoorFile = None,
    poor_pattern: options.PoorPatterns = None,
    poor_field: Annotated[list[str] | None, option("NAME", "Likewise, a field.")] = None,
    poor_group: options.PoorGroups = None,
    scale: Annotated[
        str, option("NAME", "Of the weights.", "auto", "log-odds", "probability")
    ] = "auto",
    budget: Annotated[int | None, option("N", "The most model calls.")] = None,
    seconds: Annotated[float | None, option("N", "Give the best answer after this long.")] = None,
    seed: Annotated[int, option("N", "By default 0.")] = 0,
    format: Annotated[
        str | None, option("NAME", "By default terminal.", *EXPLANATIONS.choices)
    ] = None,
    audience: Annotated[
        str, option("NAME", "A subject gets a one-page notice.", *AUDIENCES)
    ] = "analyst",
    out: options.Out = None,
    theme: options.Theme = "auto",
) -> None:
    """Explain a model's answer, or what it writes."""
    from whyso.api.explain import resolve_method

    names = method or ["auto"]
    comparing = len(names) > 1 or len(model or ()) > 1
    destination = Destination.of(
        _views(audience, comparing), format, out or [], theme, file or image
    )
    if message and (text or file or image or field):
        raise SettingError("Give chat messages or another input, not both.")
    given = (
        read_chat(message)
        if message
        else read_input(text or [], file, encoding, image, field or [])
    )
    parts = {
        "surrogate": surrogate,
        "complexity": complexity and named_values([f"n={complexity}"])["n"],
        "penalty": penalty,
        "selection": selection,
        "proximity": tuple(proximity) if proximity else None,
        "width": width,
        "fidelity": fidelity,
        "layers": layers,
        "heads": heads,
        "steps": steps,
        "baseline": baseline,
        "pairs": pairs,
        "precision": precision,
        "candidates": candidates,
        "confidence": confidence,
        "scale": None if scale == "auto" else scale,
    }
    settings = {name: value for name, value in parts.items() if value is not None}
    # With no settings, "auto" is left for the model to decide.
    methods = by_names(names, **settings) if settings else names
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
        "poor_reasons": options.poor_reasons(
            poor_word, poor_file, poor_pattern, poor_group, poor_field
        ),
    }
    if not model:
        model = [DEFAULT_IMAGE_MODEL if image else DEFAULT_MODEL]
        tell(f"no --model given, so using {model[0]}")
    # Whatever the user's own model prints must not end up inside the result.
    with redirect_stdout(sys.stderr):
        loaded = [
            whyso.model(
                options.source_of(source, served_model, cache, concurrency),
                template=template,
                max_tokens=max_tokens,
                labels=options.listed(labels),
                task=task,  # type: ignore[arg-type]
                threshold=threshold,
                hypothesis_template=hypothesis_template,
                stand_ins=named_values(stand_in) if stand_in else None,
                device=device,
                windows=windows,
                full_precision=full_precision,
                trusted=trust or (),
            )
            for source in model
        ]
        names = [
            each.info.name if each.info.remote else n for n, each in zip(model, loaded, strict=True)
        ]
        named = dict(zip(names, loaded, strict=True))
        with stopping_early() as stop:
            result = (
                whyso.compare(named, given, methods=methods, **choices)
                if comparing
                else whyso.explain(loaded[0], given, method=methods[0], **choices)
            )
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
        raise unknown("audience", audience, AUDIENCES)
    if audience == "subject" and comparing:
        raise SettingError("A notice tells of one explanation. Give one method and one model.")
    return NOTICES if audience == "subject" else COMPARISONS if comparing else EXPLANATIONS
