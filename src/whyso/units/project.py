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
    """Return the weight of each feature of `onto`, from those of other features of the input.

    Each weight is spread evenly over its characters, white space aside, and summed anew. That
    of a group is first shared evenly among its words.
    """
    is_visible = {
        name: np.array([not c.isspace() for c in text], dtype=float) for name, text in texts.items()
    }
    spread = {name: np.zeros(len(text)) for name, text in texts.items()}
    of_other_fields: dict[FieldName, float] = {}
    for feature, weight in weighted:
        name = feature.field
        if name not in texts:
            of_other_fields[name] = of_other_fields.get(name, 0) + weight
            continue
        spans = feature.spans or ((0, len(texts[name])),)
        size = sum(is_visible[name][start:end].sum() for start, end in spans) or 1
        for start, end in spans:
            if feature.group:
                size = len(spans) * is_visible[name][start:end].sum() or 1
            spread[name][start:end] += weight * is_visible[name][start:end] / size

    def total(feature: Feature) -> float:
        if feature.field not in texts:
            return of_other_fields.get(feature.field, 0.0)
        spans = feature.spans or ((0, len(texts[feature.field])),)
        return float(sum(spread[feature.field][start:end].sum() for start, end in spans))

    return np.array([*map(total, onto)], dtype=float)
