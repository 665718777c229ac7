"""Cutting an image into segments and painting them over, as the lime package does."""

import warnings
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from whyso.compat.lime.wrappers.scikit_image import SegmentationAlgorithm
from whyso.core.errors import Error, InputError, SettingError, cause, quote, quote_all
from whyso.core.types import Indices

Pixels: TypeAlias = NDArray[Any]

_LARGEST_STANDARDISED = 10  # Pixels that were scaled to unit variance stay below this.


def check_image(image: Any) -> Pixels:
    """Return the image, with three equal channels if it had no axis of channels."""
    if not isinstance(image, np.ndarray):
        raise InputError(
            f"image must be a NumPy array, not a {type(image).__name__}. For a file or a Pillow "
            'image, pass numpy.array(PIL.Image.open(path).convert("RGB")); for a tensor, '
            "tensor.permute(1, 2, 0).numpy()."
        )
    if image.ndim < 2 or not image.size or image.dtype.kind not in "biuf":
        raise InputError(
            "image must hold numbers and be shaped (height, width, 3) or (height, width), not "
            f"{image.dtype} shaped {image.shape}."
        )
    return np.stack([image] * 3, axis=-1) if image.ndim == 2 else image


def describe(image: Pixels) -> str:
    """Return an image's type of number and range, for a message."""
    return f"{image.dtype} from {float(image.min()):.3g} to {float(image.max()):.3g}"


def default_segments(image: Pixels, seed: int, samples: int) -> Pixels:
    """Return the map of segments that lime makes when it is given no `segmentation_fn`."""
    if image.shape[2:] != (3,):
        raise InputError(
            f"The default segmentation needs an image shaped (height, width, 3), not "
            f"{image.shape}. {_reshaping(image.shape)}, or give a segmentation_fn."
        )
    if not np.isfinite(image).all():
        raise InputError("The image holds NaN or infinity. Replace them, as numpy.nan_to_num does.")
    quickshift = SegmentationAlgorithm(
        "quickshift", kernel_size=4, max_dist=200, ratio=0.2, random_seed=seed
    )
    segments: Pixels = quickshift(image)
    if reading := _misreading(image):
        count = len(np.unique(segments))
        message = (
            f"The image is {describe(image)}, which scikit-image reads as {reading}, so its "
            f"{count:,} segments follow the picture poorly. Pass uint8, or floats from 0 to 1, "
            "and convert them in classifier_fn."
        )
        if count >= samples:
            raise InputError(f"{message} With {samples:,} samples, so many cannot be weighed.")
        warnings.warn(message, stacklevel=3)
    return segments


def custom_segments(image: Pixels, function: Any) -> Any:
    """Return what the user's `segmentation_fn` makes of the image."""
    if not callable(function):
        raise SettingError(
            f"segmentation_fn must be a function of the image, not {quote(function)}. Give "
            'SegmentationAlgorithm("slic", start_label=0), or `lambda image: segments`.'
        )
    try:
        return function(image)
    except Error:
        raise
    except Exception as error:
        raise InputError(
            f"segmentation_fn failed on the image, which is {describe(image)} and shaped "
            f"{image.shape} ({cause(error)}). It must return a segment's number for each pixel."
        ) from error


def check_segments(segments: Any, image: Pixels) -> Pixels:
    """Return a map of segments as an array, if it gives each pixel a whole number."""
    try:
        found = np.asarray(segments)
    except ValueError:  # Its parts are of several shapes.
        found = np.empty(len(segments), dtype=object)
    kind = found.dtype.kind
    is_whole = kind in "biu" or (kind == "f" and (found == np.round(found)).all())
    if not (is_whole and found.ndim and found.shape == image.shape[: found.ndim]):
        raise InputError(
            f"The map of segments must hold whole numbers and be shaped {image.shape[:2]}, as the "
            f"image is, not {found.dtype} shaped {found.shape}. Check segmentation_fn."
        )
    return found


def features_of(segments: Pixels) -> tuple[Indices, int]:
    """Return each pixel's feature, or -1 where it has none, and the number of features.

    Of n segments, lime hides only those numbered 0 to n - 1.
    """
    numbers = np.unique(segments)
    missed = numbers[(numbers < 0) | (numbers >= len(numbers))].tolist()
    advice = (
        "Number the segments from 0 without gaps: give slic start_label=0, or use "
        "numpy.unique(segments, return_inverse=True)[1]."
    )
    if len(missed) > 1 or len(missed) == len(numbers):
        raise InputError(f"The segments {quote_all(missed, 8)} would never be hidden. {advice}")
    if missed:
        message = f"As in lime, segment {missed[0]} is never hidden, and has no weight. {advice}"
        warnings.warn(message, stacklevel=3)
    return np.where(np.isin(segments, missed), -1, segments.astype(np.intp)), len(numbers)


def paint_over(image: Pixels, segments: Pixels, colour: Any) -> Pixels:
    """Return the image with every segment hidden: by `colour`, or by its own mean for None."""
    if colour is None:
        return _mean_colours(image, segments)
    painted = image.copy()
    try:
        painted[:] = colour
    except (TypeError, ValueError, OverflowError) as error:
        raise SettingError(
            f"hide_color must be None, a number or a number per channel that fits the image's "
            f"{image.dtype}, not {quote(colour)} ({cause(error)})."
        ) from error
    return painted


def _mean_colours(image: Pixels, segments: Pixels) -> Pixels:
    pixels = image.reshape(segments.size, -1)
    painted = np.empty_like(pixels)
    order = np.argsort(segments, axis=None, kind="stable")
    _, starts = np.unique(segments.ravel()[order], return_index=True)
    for members in np.split(order, starts[1:]):
        # A channel at a time, and cut rather than rounded to whole numbers, to get lime's values.
        painted[members] = [channel.mean() for channel in pixels[members].T]
    return painted.reshape(image.shape)


def _reshaping(shape: tuple[int, ...]) -> str:
    if len(shape) > 3:
        return "Pass one image of the batch, such as image[0]"
    if shape[2] in (1, 2):
        return "For a grey image, pass image[:, :, 0]"
    if shape[2] == 4:
        return "Drop the alpha channel with image[:, :, :3]"
    if shape[0] in (1, 3, 4):
        return "Move the channels last with image.transpose(1, 2, 0)"
    return "Pass three of its channels"


def _misreading(image: Pixels) -> str | None:
    """Return how scikit-image misreads an image whose values do not suit their type, if it does."""
    largest = float(np.abs(image).max())
    if image.dtype.kind == "f":
        return "far brighter than white" if largest > _LARGEST_STANDARDISED else None
    return "all but black" if image.itemsize > 1 and 0 < largest <= 255 else None
