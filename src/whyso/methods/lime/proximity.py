"""LIME's neighbourhood: which masks are drawn, and their proximity π to the original input."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from whyso.core.document import values_of
from whyso.core.errors import (
    BudgetError,
    InputError,
    SettingError,
    cause,
    quote,
    require,
    unknown_choice,
)
from whyso.core.game import Game
from whyso.core.records import Value
from whyso.core.segments import Segments
from whyso.core.settings import check_positive, split_name
from whyso.core.types import Floats, Input, Masks
from whyso.methods.sampling import MaskSample, MaskSampler

# Every distance runs from 0 to 100, as the lime package's does. These are the kernel widths.
_WIDTHS = {"cosine": 25.0, "embedding": 25.0, "metadata": 50.0}
_EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

MaskFunction: TypeAlias = Callable[[Masks], Floats]

_INTACT_SHARE = 1 / 5_000  # As in the lime package, where it is one sample among 5,000.


class EditedInputs(list[Input]):
    """Edited inputs. Each row of `masks` tells which features one of them keeps."""

    def __init__(self, segments: Segments, masks: Masks) -> None:
        super().__init__(segments.build(masks))
        self.masks = masks.copy()


@dataclass(frozen=True)
class Proximity:
    """The product of some built-in proximities and functions of the user's."""

    parts: tuple[Any, ...]
    width: float | None

    @classmethod
    def of(cls, given: object, width: object) -> "Proximity":
        """Return the proximity that the user's settings ask for, or raise a `SettingError`."""
        given = given.split(",") if isinstance(given, str) else given  # As a run records them.
        parts = tuple(given) if isinstance(given, tuple | list) and given else (given,)
        for part in parts:
            name, model = split_name(part)
            is_built_in = name in _WIDTHS and (part == name or (name == "embedding" and model))
            if not (is_built_in or callable(part)):
                raise unknown_choice("proximity", part, _WIDTHS)
        if width is not None and all(map(callable, parts)):
            raise SettingError(
                "Your own proximity function gives the weights themselves, so it has no kernel "
                "for `width` to set. Leave `width` out."
            )
        return cls(parts, None if width is None else check_positive("width", width))

    @property
    def is_default(self) -> bool:
        """Whether it is the lime package's, for which the faster estimators are made."""
        return self.parts == ("cosine",) and self.width in (None, _WIDTHS["cosine"])

    @property
    def text_only_part(self) -> str | None:
        """The name of a part that an image cannot have, if there is one."""
        return next((p for p in self.parts if isinstance(p, str) and p != "cosine"), None)

    def by_size(self, features: int) -> Floats:
        """Return the factor that depends only on how many features are kept: 0, 1, ..., all."""
        return self._kernel("cosine", cosine_distances(features)) ** self.parts.count("cosine")

    def mass(self, features: int) -> Floats:
        """Return the total weight of the masks that keep 0, 1, ..., all features."""
        return size_probabilities(features) * self.by_size(features)

    def by_mask(self, part: Any, segments: Segments) -> MaskFunction:
        """Return the function that gives the factor of a part other than "cosine"."""
        if callable(part):
            return lambda masks: _call_own(
                part, segments.document.input, EditedInputs(segments, masks)
            )
        name, model = split_name(part)
        if name == "metadata":
            distance = _metadata_distance(segments)
        else:
            distance = _embedding_distance(segments, model)
        return lambda masks: self._kernel(name or "", distance(masks))

    def _kernel(self, name: str, distance: Floats) -> Floats:
        return gaussian_kernel(distance, self.width or _WIDTHS[name])


def cosine_distances(features: int) -> Floats:
    """Return the distance from the input of an edit that keeps 0, 1, ..., all of its features."""
    return np.asarray(100 * (1 - np.sqrt(np.arange(features + 1) / features)))


def gaussian_kernel(distance: Floats, kernel_width: float) -> Floats:
    """Return the weight of each distance under the lime package's kernel."""
    return np.asarray(np.exp(-0.5 * (distance / kernel_width) ** 2))


def _embedding_distance(segments: Segments, model: str | None) -> MaskFunction:
    require("hf", 'The proximity "embedding"', "torch", "transformers")
    from whyso.models.hf.auxiliary import embed

    def vectors(inputs: Iterable[Input]) -> Floats:
        texts = [" ".join(v for v in values_of(item) if isinstance(v, str)) for item in inputs]
        return embed(model or _EMBEDDING_MODEL, texts)

    (original,) = vectors([segments.document.input])
    return lambda masks: 100 * (1 - vectors(segments.build(masks)) @ original)


def _metadata_distance(segments: Segments) -> MaskFunction:
    values = dict(zip(segments.document.names, segments.document.values, strict=True))
    gaps = {
        index: _relative_gap(
            values[feature.field], segments.removal.stand_ins.get(str(feature.field))
        )
        for index, feature in enumerate(segments.features)
        if not feature.spans
    }
    if not gaps and len(segments.layouts) < len(values):  # All of it is at its stand-in, or fixed.
        return lambda masks: np.zeros(len(masks))
    if not gaps:
        raise InputError(
            'The proximity "metadata" needs a field that is not text. Pass a mapping '
            'such as {"review": "...", "stars": 4}, or use another proximity.'
        )
    return lambda masks: 100 * (~masks[:, [*gaps]] * np.array([*gaps.values()])).mean(axis=1)


def _relative_gap(value: Value, stand_in: Value) -> float:
    """Return the gap between two numbers as a share of the larger, and 1 for other values."""
    if isinstance(value, int | float) and isinstance(stand_in, int | float):
        return min(1.0, abs(value - stand_in) / max(abs(value), abs(stand_in)))
    return 1.0


def _call_own(
    function: Callable[[Input, EditedInputs], Any], original: Input, edits: EditedInputs
) -> Floats:
    count = len(edits)
    advice = (
        "It is given the original input and a list of edits, and must return a finite closeness "
        "from 0 up for each edit."
    )
    try:
        weights = np.asarray(function(original, edits), dtype=float)
    except Exception as error:
        raise SettingError(f"The proximity function failed ({cause(error)}). {advice}") from error
    if weights.shape != (count,) or not ((weights >= 0) & (weights < np.inf)).all():
        raise SettingError(
            f"The proximity function returned {quote(weights)} for {count:,} edits. {advice}"
        )
    return weights


def size_probabilities(features: int) -> Floats:
    """Return the probability that a mask keeps 0, 1, ..., all of the features."""
    weights = np.ones(features + 1)
    # With one or two features, the fit needs every mask that there is.
    if features > 2:
        # The empty input tells nothing about any one feature, and breaks many models.
        weights[0] = 0
        weights[-1] = features * _INTACT_SHARE
    return weights / float(weights.sum())


class ProximitySampler:
    """A `MaskSampler` that multiplies another's weights by each mask's own proximity."""

    def __init__(self, sampler: MaskSampler, proximity: Proximity, game: Game) -> None:
        self._sampler, self._proximity, self._game = sampler, proximity, game
        if game.segments.picture and (name := proximity.text_only_part):
            raise InputError(f'The proximity {name!r} is not for images. Use "cosine".')
        parts = [part for part in proximity.parts if part != "cosine"]
        self._factors = [proximity.by_mask(part, game.segments) for part in parts]
        self._proximities = np.empty(0)

    @property
    def is_exhausted(self) -> bool:
        return self._sampler.is_exhausted

    def grow(self, total: int) -> MaskSample:
        """Return the other sampler's masks, less those that have next to no weight."""
        sample = self._sampler.grow(total)
        known, step = len(self._proximities), self._game.segments.at_once
        self._proximities = np.append(self._proximities, np.ones(len(sample.masks) - known))
        for factor in self._factors:
            for start in range(known, len(sample.masks), step):
                rows = slice(start, start + step)
                self._proximities[rows] *= factor(sample.masks[rows])
        sample = replace(sample, weights=sample.weights * self._proximities)
        has_weight = sample.weights > 1e-14 * sample.weights.max()
        if has_weight.sum() < min(3, len(has_weight)):
            raise BudgetError(
                "The proximity gives almost no edit any weight, so nothing can be fitted. "
                "Widen the kernel, or let your own function give more edits a weight above 0."
            )
        if self._game.noise:
            # A random model would answer otherwise if asked again, so no mask is known for certain.
            sample = replace(sample, inclusion=np.zeros(len(has_weight)))
        if not self._proximity.is_default:
            sample = replace(sample, check_weights=sample.weights)
        return sample.where(has_weight)
