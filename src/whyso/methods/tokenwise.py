"""What the white-box methods share: turning a number per token into a weight per feature."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from whyso.core.errors import ModelError
from whyso.core.internals import Token
from whyso.core.model import Model
from whyso.core.segments import Segments
from whyso.core.types import FieldName, Floats, Indices

_Capability = TypeVar("_Capability")


def require_capability(model: Model, capability: type[_Capability], method: str) -> _Capability:
    """Return the model, or raise a `ModelError` if it lacks what this method needs."""
    if not isinstance(model, capability):
        raise ModelError(
            f'The method "{method}" looks inside a transformers classifier of text, and '
            f'{model.info.name} is not one. Use "lime" or "occlusion".'
        )
    return model


def features_by_character(segments: Segments) -> dict[FieldName, Indices]:
    """Return, for each text, the feature that each of its characters belongs to, or -1."""
    owners = {name: np.full(len(text), -1) for name, text in segments.document.texts.items()}
    for index, feature in enumerate(segments.features):
        for start, end in feature.spans:
            owners[feature.field][start:end] = index
    return owners


class TokenToFeatureMap:
    """Shares each token among the features that it overlaps, by their number of characters.

    Attributes:
        covered: Whether each token overlaps any feature.
    """

    def __init__(self, tokens: Sequence[Token], segments: Segments) -> None:
        owners = features_by_character(segments)
        self._size, self._shares = len(segments), []
        self.covered = np.zeros(len(tokens), dtype=bool)
        for at, token in enumerate(tokens):
            if token.field is not None:
                under = owners[token.field][slice(*token.spans[0])]
                features, counts = np.unique(under[under >= 0], return_counts=True)
                self._shares.append((at, features, counts / max(counts.sum(), 1)))
                self.covered[at] = len(features) > 0

    def feature_weights(self, per_token: Floats) -> Floats:
        """Return each feature's sum of its shares of the tokens' numbers."""
        weights = np.zeros(self._size)
        for at, features, shares in self._shares:
            weights[features] += per_token[at] * shares
        return weights

    def uncovered_share(self, per_token: Floats) -> float:
        """Return the share of all weight, by size, on tokens that overlap no feature."""
        sizes = np.abs(per_token)
        return min(float(sizes[~self.covered].sum() / (sizes.sum() or 1)), 1.0)
