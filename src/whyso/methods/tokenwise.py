"""What the methods that look inside a model share: from tokens' numbers to features' weights."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from whyso.core.errors import ModelError
from whyso.core.internals import Token
from whyso.core.model import Model
from whyso.core.segments import Segments
from whyso.core.types import FieldName, Floats, Indices

_Capability = TypeVar("_Capability")


def capable(model: Model, capability: type[_Capability], method: str) -> _Capability:
    """The model, if it has what this method needs."""
    if not isinstance(model, capability):
        raise ModelError(
            f'The method "{method}" looks inside a transformers classifier of text, and '
            f'{model.info.name} is not one. Use "lime" or "occlusion".'
        )
    return model


def owners_of(segments: Segments) -> dict[FieldName, Indices]:
    """For each text, the feature that each of its characters belongs to, or -1."""
    owners = {name: np.full(len(text), -1) for name, text in segments.document.texts.items()}
    for index, feature in enumerate(segments.features):
        for start, end in feature.spans:
            owners[feature.field][start:end] = index
    return owners


class TokenToFeatureMap:
    """Each token is shared among the features that it overlaps, by their number of characters."""

    def __init__(self, tokens: Sequence[Token], segments: Segments) -> None:
        owners = owners_of(segments)
        self._size, self._cells = len(segments), []
        for at, token in enumerate(tokens):
            if token.field is not None:
                under = owners[token.field][slice(*token.spans[0])]
                features, counts = np.unique(under[under >= 0], return_counts=True)
                self._cells.append((at, features, counts / max(counts.sum(), 1)))
        self.covered = np.zeros(len(tokens), dtype=bool)
        self.covered[[at for at, features, _ in self._cells if len(features)]] = True

    def __call__(self, per_token: Floats) -> Floats:
        weights = np.zeros(self._size)
        for at, features, shares in self._cells:
            weights[features] += per_token[at] * shares
        return weights

    def elsewhere(self, per_token: Floats) -> float:
        """The share of all weight, by size, on special tokens and on text that is no feature."""
        sizes = np.abs(per_token)
        return min(float(sizes[~self.covered].sum() / (sizes.sum() or 1)), 1.0)
