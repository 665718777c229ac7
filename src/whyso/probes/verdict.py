"""What a probe's curves come to."""

from collections.abc import Mapping, Sequence
from math import hypot

from whyso.formatting import percentage, span_of
from whyso.probes.result import Curve

_BASELINES = {
    "word": "each word's commonest label",
    "text": "the words alone",
    "distance": "linking each word to the next",
    "depth": "taking the first word",
}
_FOUND = {"distance": "recovers {} of the edges", "depth": "finds {} of the roots"}


def verdict_of(kind: str, curves: Mapping[str, Curve], at: int, layers: Sequence[int]) -> str:
    """The figures of the layer at this position, and its ties. A lead must clear both intervals."""
    curve = next(iter(curves.values()))
    assert curve.margins and curve.untrained and curve.baseline is not None
    value, margin = curve.values[at], curve.margins[at]

    def is_level(figure: float, its_margin: float = margin) -> bool:
        return value - figure < hypot(margin, its_margin)

    controls = {_BASELINES[kind]: curve.baseline, "an untrained model": curve.untrained[at]}
    found = _FOUND.get(kind, "labels {} rightly").format(
        f"{percentage(value)} (±{100 * margin:.1f})"
    )
    beside = " and ".join(f"{percentage(figure)} for {name}" for name, figure in controls.items())
    told = [f"Layer {layers[at]} {found}, against {beside}."]
    if curve.control:
        points = str(round(100 * (value - curve.control[at]))).replace("-", "−")
        told.append(f"Its selectivity is {points} points.")
    others = zip(layers, curve.values, curve.margins, strict=True)
    if tied := [n for n, *figures in others if n != layers[at] and is_level(*figures)]:
        told.append(f"It ties with {span_of('layer', tied)}, within the error.")
    level = [name for name, figure in controls.items() if is_level(figure)]
    if not is_level(curve.untrained[at]) and is_level(best := max(curve.untrained)):
        level.append(f"layer {layers[curve.untrained.index(best)]} of an untrained model")
    if level:
        told.append(f"It is not shown to hold more than {' or '.join(level)} would give.")
    return " ".join(told)
