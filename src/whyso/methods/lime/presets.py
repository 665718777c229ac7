"""LIME as the paper's code and as the lime package run it on text."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from whyso.core.context import RunContext
from whyso.core.masks import mask_keys
from whyso.core.types import Floats, Masks
from whyso.methods.base import Cost
from whyso.methods.lime.method import Lime
from whyso.methods.lime.recipe import Recipe
from whyso.methods.lime.surrogate import LinearFamily
from whyso.methods.sampling import MaskSample, MaskSampler
from whyso.units.choices import Unit

_SHUFFLED_AT_ONCE = 32_768  # Cells of masks. So many stay in the processor's cache.


def draw_as_lime(features: int, most: int, count: int, state: np.random.RandomState) -> Masks:
    """Return the intact mask, and then masks that leave out 1 to `most` features.

    It takes the same random numbers as the lime package does, so a seed gives the same masks.
    """
    sizes = state.randint(1, most + 1, count - 1)
    masks, step = np.ones((count, features), dtype=bool), max(1, _SHUFFLED_AT_ONCE // features)
    # A `Generator` on the same bits shuffles as `state.permutation` does, but many rows in a call.
    rng = np.random.default_rng(state)
    places = np.arange(features, dtype=np.min_scalar_type(features))
    cells = np.arange(min(step, count) * features).reshape(-1, features)
    for start in range(0, count - 1, step):
        kept = places >= sizes[start : start + step, None].astype(places.dtype)
        shuffled = rng.permuted(cells[: len(kept)], axis=1)
        masks[1 + start :].ravel()[shuffled.ravel()] = kept.ravel()
    return masks


def package_selection(features: int) -> str:
    """Return the selection that the lime package's "auto" picks for this many features."""
    return "forward-selection" if features <= 6 else "highest-weights"


@dataclass(frozen=True, kw_only=True)
class _LimePreset(Lime):
    """LIME with masks that are drawn with replacement, and weighted by the kernel afterwards."""

    samples: ClassVar[int]
    may_remove_all: ClassVar[bool]
    ridge: ClassVar[float] = 0.0
    fit_intercept: ClassVar[bool] = True
    default_selection: ClassVar[str | None] = None  # None picks one as the lime package does.
    unit: Unit = "lime-bag"
    removal: str = "erase"
    complexity: str | int | Callable[[int], float] = 10

    def cost(self, features: int) -> Cost:
        """Return the calls needed: at most one per sample."""
        most = min(self.samples, 2**features)
        return Cost(min(super().cost(features).least, most), most, most)

    def _sampler(self, features: int, run: RunContext) -> MaskSampler:
        most = features if self.may_remove_all else max(1, features - 1)
        masks = draw_as_lime(features, most, self.samples, np.random.RandomState(run.seed % 2**32))
        return PredrawnSampler(masks, self._proximity().by_size(features))

    def _recipe(self) -> Recipe:
        recipe = super()._recipe()
        family, selection = recipe.family, self.selection
        if isinstance(family, LinearFamily):
            if selection == "auto":
                selection = self.default_selection or package_selection(recipe.complexity.cap or 10)
            family = LinearFamily(selection, self.ridge, self.fit_intercept, family.regressor)
        return replace(recipe, family=family, prefers_log_odds=False)


@dataclass(frozen=True, kw_only=True)
class PaperLime(_LimePreset):
    """LIME as in Ribeiro et al. 2016: K-LASSO, then least squares about the mean of the answers."""

    name: ClassVar[str] = "lime-paper"
    samples: ClassVar[int] = 15_000
    may_remove_all: ClassVar[bool] = False
    fit_intercept: ClassVar[bool] = False
    default_selection: ClassVar[str | None] = "k-lasso"
    width: float | None = 25 / 2**0.5


@dataclass(frozen=True, kw_only=True)
class PackageLime(_LimePreset):
    """LIME as in lime 0.2.0.1. With `seed` as its `random_state`, the weights are the same."""

    name: ClassVar[str] = "lime-package"
    samples: ClassVar[int] = 5_000
    may_remove_all: ClassVar[bool] = True
    ridge: ClassVar[float] = 1.0


class PredrawnSampler:
    """A `MaskSampler` of masks that were drawn with replacement. `kernel` weights them by size."""

    is_exhausted = False

    def __init__(self, masks: Masks, kernel: Floats) -> None:
        self._masks, self._kernel = masks, kernel
        seen: dict[bytes, int] = {}
        self._distinct_so_far = np.maximum.accumulate(
            [seen.setdefault(key, len(seen) + 1) for key in mask_keys(masks)]
        )

    def grow(self, total: int) -> MaskSample:
        """Return the longest run of the masks that holds at most `total` distinct ones."""
        masks = self._masks[self._distinct_so_far <= total]
        weights = self._kernel[masks.sum(axis=1)]
        return MaskSample(masks, weights, masks.all(axis=1).astype(float), weights)
