"""What a probe's curves come to."""

from collections.abc import Mapping

from whyso.core.probing import Curve

_BASELINES = {
    "word": "each word's commonest label",
    "text": "the words alone",
    "distance": "linking each word to the next",
    "depth": "taking the first word",
}
_FOUND = {"distance": "recovers {} of the edges", "depth": "finds {} of the roots"}


def verdict_of(kind: str, curves: Mapping[str, Curve], at: int, layer: int) -> str:
    """The untrained model is taken at its own best layer. A lead must clear both intervals."""
    curve = next(iter(curves.values()))
    assert curve.margins and curve.untrained and curve.baseline is not None
    value, margin = curve.values[at], curve.margins[at]
    controls = {_BASELINES[kind]: curve.baseline, "an untrained model": max(curve.untrained)}
    found = _FOUND.get(kind, "labels {} rightly").format(f"{value:.1%} (±{100 * margin:.1f})")
    beside = " and ".join(f"{figure:.1%} for {name}" for name, figure in controls.items())
    told = f"Layer {layer} {found}, against {beside}."
    if curve.control:
        told += f" Its selectivity is {100 * (value - curve.control[at]):.0f} points.".replace(
            "-", "−"
        )
    if level := [name for name, figure in controls.items() if value - figure < 2**0.5 * margin]:
        told += f" It is not shown to hold more than {' or '.join(level)} would give."
    return told
