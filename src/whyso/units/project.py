"""Moving weights from one way of cutting an input to another."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from whyso.core.records import Feature
from whyso.core.types import FieldName, Floats


def project(
    weighted: Iterable[tuple[Feature, float]],
    onto: Sequence[Feature],
    texts: Mapping[FieldName, str],
) -> Floats:
    """Each weight is spread evenly over its characters, white space aside, and summed anew."""
    inked = {
        name: np.array([not c.isspace() for c in text], dtype=float) for name, text in texts.items()
    }
    spread = {name: np.zeros(len(text)) for name, text in texts.items()}
    whole: dict[FieldName, float] = {}
    for feature, weight in weighted:
        name = feature.field
        if name not in texts:
            whole[name] = whole.get(name, 0) + weight
            continue
        spans = feature.spans or ((0, len(texts[name])),)
        size = sum(inked[name][start:end].sum() for start, end in spans) or 1
        for start, end in spans:
            spread[name][start:end] += weight * inked[name][start:end] / size
    return np.array(
        [
            sum(spread[f.field][start:end].sum() for start, end in f.spans or ((0, None),))
            if f.field in texts
            else whole.get(f.field, 0.0)
            for f in onto
        ],
        dtype=float,
    )
