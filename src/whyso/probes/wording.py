"""The verdict that is stored with each probe."""

from collections.abc import Sequence
from math import hypot

from whyso.formatting import number_ranges, percentage
from whyso.probes.result import Curve

_BASELINES = {
    "word": "each word's commonest label",
    "text": "the words alone",
    "distance": "linking each word to the next",
    "depth": "taking the first word",
}
_CLAIMS = {"distance": "recovers {} of the edges", "depth": "finds {} of the roots"}


def describe_verdict(kind: str, curve: Curve, best: int, layers: Sequence[int]) -> str:
    """Return the score of the layer at the position `best`, and what ties with it."""
    assert curve.margins and curve.untrained and curve.baseline is not None
    value, margin = curve.values[best], curve.margins[best]

    def ties(other: float, other_margin: float = margin) -> bool:
        return value - other < hypot(margin, other_margin)  # A lead must clear both intervals.

    controls = {_BASELINES[kind]: curve.baseline, "an untrained model": curve.untrained[best]}
    score = f"{percentage(value)} (±{100 * margin:.1f})"
    claim = _CLAIMS.get(kind, "labels {} rightly").format(score)
    against = " and ".join(f"{percentage(other)} for {name}" for name, other in controls.items())
    sentences = [f"Layer {layers[best]} {claim}, against {against}."]
    if curve.control:
        points = str(round(100 * (value - curve.control[best]))).replace("-", "−")
        sentences.append(f"Its selectivity is {points} points.")
    others = zip(layers, curve.values, curve.margins, strict=True)
    if tied := [layer for layer, *other in others if layer != layers[best] and ties(*other)]:
        sentences.append(f"It ties with {number_ranges('layer', tied)}, within the error.")
    unbeaten = [name for name, other in controls.items() if ties(other)]
    if not ties(curve.untrained[best]) and ties(highest := max(curve.untrained)):
        unbeaten.append(f"layer {layers[curve.untrained.index(highest)]} of an untrained model")
    if unbeaten:
        sentences.append(f"It is not shown to hold more than {' or '.join(unbeaten)} would give.")
    return " ".join(sentences)
