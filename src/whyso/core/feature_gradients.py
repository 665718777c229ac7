"""A model's gradients for the removal of tokens, summed over each feature."""

import numpy as np

from whyso.core.internals import RemovalGradients
from whyso.core.layout import FIXED
from whyso.core.runner import Runner
from whyso.core.segments import Segments
from whyso.core.types import FieldName, Floats, Masks


class FeatureGradients:
    """Gives a first-order guess at what each feature adds to an edit. Each costs one call."""

    def __init__(self, gradients: RemovalGradients, segments: Segments, runner: Runner) -> None:
        self._gradients, self._runner = gradients, runner
        owners: dict[tuple[FieldName | None, int], int] = {
            (feature.field, at): index
            for index, feature in enumerate(segments.features)
            for span in feature.spans
            for at in range(*span)
        }
        self._owners = np.array([owners.get(place, FIXED) for place in gradients.places])

    def at(self, mask: Masks) -> tuple[float, Floats] | None:
        """Return the target's value on one mask and each feature's slope, or None if that fails."""
        is_fixed = self._owners == FIXED
        with self._runner.charging(1):
            found = self._gradients.at(mask[self._owners] | is_fixed)
        if found is None:
            return None
        value, slopes = found
        summed = np.bincount(self._owners[~is_fixed], slopes[~is_fixed], len(mask))
        return value, summed.astype(float)
