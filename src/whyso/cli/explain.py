"""`whyso explain`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import whyso
from whyso.cli import options
from whyso.cli.inputs import named_values, read_input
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
    stand_in: Annotated[
        list[str] | None,
        option("NAME=VALUE", "What a field becomes when it is left out. Can be repeated."),
    ] = None,
    encoding: options.Encoding = None,
    model: Annotated[
        list[str] | None,
        option(
            "SOURCE", "A hub name, a folder, a .skops file or file.py:name. Repeat it to compare."
        ),
    ] = None,
    labels: options.Labels = None,
    task: options.Task = None,
    threshold: options.Threshold = None,
    hypothesis_template: options.HypothesisTemplate = None,
    device: options.Device = None,
    windows: options.Windows = False,
    full_precision: options.FullPrecision = False,
    trust: options.Trust = None,
    method: Annotated[
        list[str] | None, option("NAME", "By default lime. Repeat it to compare.", *METHODS)
    ] = None,
    target: Annotated[str | None, option("LABEL", "By default the predicted label.")] = None,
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
    """Explain a classifier's answer on a text or an image."""
    from whyso.api.explain import resolve_method

    names = method or ["auto"]
    comparing = len(names) > 1 or len(model or ()) > 1
    destination = Destination.of(
        _views(audience, comparing), format, out or [], theme, file or image
    )
    given = read_input(text or [], file, encoding, image, field or [])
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
    methods = by_names(names, **{k: v for k, v in parts.items() if v is not None})
    for each in methods:
        resolve_method(each, unit, removal)  # Before the model loads, which may take minutes.
    choices: dict[str, Any] = {
        "target": target,
        "versus": versus,
        "unit": unit,
        "removal": removal,
        "budget": budget,
        "seconds": seconds,
        "seed": seed,
        "poor_reasons": options.poor_reasons(poor_word, poor_pattern, poor_group, poor_field),
    }
    if not model:
        model = [DEFAULT_IMAGE_MODEL if image else DEFAULT_MODEL]
        tell(f"no --model given, so using {model[0]}")
    # Whatever the user's own model prints must not end up inside the result.
    with redirect_stdout(sys.stderr):
        loaded = [
            whyso.model(
                source,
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
        named = dict(zip(model, loaded, strict=True))
        with stopping_early() as stop:
            result = (
                whyso.compare(named, given, methods=methods, **choices)
                if comparing
                else whyso.explain(loaded[0], given, method=methods[0], **choices)
            )
    destination.send(result)
    if stop.is_set():
        raise KeyboardInterrupt


def _views(audience: str, comparing: bool) -> Views:
    if audience not in AUDIENCES:
        raise unknown("audience", audience, AUDIENCES)
    if audience == "subject" and comparing:
        raise SettingError("A notice tells of one explanation. Give one method and one model.")
    return NOTICES if audience == "subject" else COMPARISONS if comparing else EXPLANATIONS
