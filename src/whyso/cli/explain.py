"""`whyso explain`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import whyso
from whyso.cli import options
from whyso.cli.inputs import named_values, read_input
from whyso.cli.messages import tell
from whyso.cli.options import DEFAULT_MODEL, option
from whyso.cli.outputs import EXPLANATIONS, Destination
from whyso.methods import METHODS, by_name
from whyso.units.choices import REMOVALS, UNITS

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
        str | None,
        option("SOURCE", "A hub name, a folder, a .skops file or file.py:name."),
    ] = None,
    labels: Annotated[
        str | None, option("A,B", "Names for the model's scores, or zero-shot candidates.")
    ] = None,
    task: Annotated[
        str | None,
        option(
            "KIND", "Where the model does not say.", "single-label", "multi-label", "regression"
        ),
    ] = None,
    hypothesis_template: Annotated[
        str | None, option("TEXT", 'For zero-shot, as in "This example is {}.".')
    ] = None,
    device: options.Device = None,
    trust: Annotated[
        list[str] | None, option("TYPE", "A type in a .skops file that you vouch for.")
    ] = None,
    method: Annotated[str, option("NAME", "By default lime.", *METHODS)] = "auto",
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
        str | None, option("NAME", "The loss.", "squared-error", "absolute-error", "log-loss")
    ] = None,
    layers: options.Layers = None,
    heads: options.Heads = None,
    steps: Annotated[int | None, option("N", "Of integrated gradients; by default enough.")] = None,
    baseline: Annotated[
        str | None, option("TOKEN", "Of integrated gradients; by default mask.")
    ] = None,
    scale: Annotated[
        str, option("NAME", "Of the weights.", "auto", "log-odds", "probability")
    ] = "auto",
    budget: Annotated[int | None, option("N", "The most model calls.")] = None,
    seconds: Annotated[float | None, option("N", "Stop drawing edits after this long.")] = None,
    seed: Annotated[int, option("N", "By default 0.")] = 0,
    format: Annotated[
        str | None, option("NAME", "By default terminal.", *EXPLANATIONS.choices)
    ] = None,
    out: options.Out = None,
    theme: options.Theme = "auto",
) -> None:
    """Explain a classifier's answer on a text or an image."""
    from whyso.api.explain import resolve_method

    destination = Destination.of(EXPLANATIONS, format, out or [], theme, file or image)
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
        "scale": None if scale == "auto" else scale,
    }
    configured = by_name(method, **{k: v for k, v in parts.items() if v is not None})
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
