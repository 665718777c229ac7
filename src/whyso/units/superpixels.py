"""Cutting an image into regions, and painting some of them out."""

import io
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from skimage.segmentation import slic

from whyso.core.errors import InputError, cause, quote, quote_all
from whyso.core.records import Feature, Picture, Region, ResultWarning, Value
from whyso.core.segments import Removal, Segments
from whyso.core.settings import split_name
from whyso.core.types import Indices, Input, Masks
from whyso.units.choices import IMAGE_REMOVALS, unit_argument
from whyso.units.images import ImageDocument, as_rgb, value_range

_MAX_BATCH_BYTES = 64_000_000
_CUTTING_SIDE = 640
_PREVIEW_SIDE = 1_024
_MAX_REGIONS = 5_000
_ROWS = ("top", "", "bottom")
_COLUMNS = ("left", "", "right")


@dataclass(frozen=True)
class ImageSegments(Segments):
    """The regions of an image. One that is left out turns grey, or its own mean colour."""

    document: ImageDocument

    @property
    def at_once(self) -> int:
        """How many edited images may be in memory at a time."""
        return max(1, _MAX_BATCH_BYTES // self.document.pixels.nbytes)

    def build(self, masks: Masks) -> list[Input]:
        """Return an image for each mask, with the regions that it leaves out painted over."""
        return [self.document.wrap(self._painted(mask)) for mask in masks]

    def stored(self, mask: Masks) -> tuple[Value, ...]:
        """Return None for the one field: a result does not store edited images."""
        return (None,)

    def unchanged_regions(self) -> list[int]:
        """Return the regions that already have the colour that they would be painted."""
        colours = _colours(self.document.pixels)
        return [
            index
            for index, (box, inside, colour) in enumerate(self._patches)
            if (colours[box][inside] == colour).all()
        ]

    def _painted(self, mask: Masks) -> NDArray[Any]:
        pixels = self.document.pixels.copy()
        for index in np.flatnonzero(~mask).tolist():
            box, inside, colour = self._patches[index]
            where = inside[..., None] if pixels.ndim == 3 else inside
            np.copyto(_colours(pixels)[box], colour, where=where)
        return pixels

    @cached_property
    def _patches(self) -> list[tuple[tuple[slice, ...], Masks, NDArray[Any]]]:
        """For each region: its bounding box, its pixels within that, and its paint."""
        assert self.picture
        pixels, regions = self.document.pixels, self.picture.regions
        grey = sum(value_range(_colours(pixels))) / 2
        patches = []
        for index, box in enumerate(ndimage.find_objects(regions + 1)):
            inside = regions[box] == index
            own = _colours(pixels)[box][inside]
            colour = own.mean(axis=0) if self.removal.name == "mean" else np.array(grey)
            colour = colour if pixels.dtype.kind == "f" else np.rint(colour)
            patches.append((box, inside, colour.astype(pixels.dtype)))
        return patches


def segment_image(document: ImageDocument, unit: Any, removal: str, fixed: object) -> ImageSegments:
    """Cut an image into superpixels or the user's own regions, numbered from the top left."""
    if fixed is not None:
        raise InputError(
            "An image has no fields or spans to fix. Pass your own map of regions as the unit, "
            "with -1 for the pixels that must stay."
        )
    name = split_name(unit)[0]
    if name == "lime-bag":
        raise InputError(
            '"lime-bag" and the presets that use it are for text. Use the method "lime", with '
            'the unit "superpixel".'
        )
    if removal not in ("auto", *IMAGE_REMOVALS):
        raise InputError(f'The removal {quote(removal)} is for text. Use "mask" or "mean".')
    if name not in (None, "auto", "superpixel"):
        raise InputError(f'The unit {quote(unit)} is for text. For an image, use "superpixel".')
    unit = "superpixel" if name == "auto" else unit
    rgb = as_rgb(document.pixels)
    if name:
        regions = _superpixels(rgb, unit_argument(unit))
    else:
        regions = _in_reading_order(_custom_regions(document, unit))
    rgb.thumbnail((_PREVIEW_SIDE, _PREVIEW_SIDE))
    preview = io.BytesIO()
    rgb.save(preview, "JPEG", quality=88)
    segments = ImageSegments(
        document,
        tuple(_features(regions)),
        unit if name else "region",
        Removal("mask" if removal == "auto" else removal),
        picture=Picture.of(preview.getvalue(), regions),
    )
    if not (unchanged := segments.unchanged_regions()):
        return segments
    advice = ' To test them, use removal="mask".' if removal == "mean" else ""
    message = (
        f"Not tested: region(s) {quote_all(unchanged, 8)}. They already have the colour that they "
        f"would be painted, so their weight is 0, though they may decide the answer.{advice}"
    )
    return replace(segments, warnings=(ResultWarning("untested", message),))


def _colours(pixels: NDArray[Any]) -> NDArray[Any]:
    """Return a view without the alpha channel, which no edit touches."""
    return pixels[..., :3] if pixels.ndim == 3 else pixels


def _superpixels(image: Image.Image, count: int) -> Indices:
    # SLIC gives about as many regions as were asked for, whatever the size and content.
    small = image.copy()
    small.thumbnail((_CUTTING_SIDE, _CUTTING_SIDE))
    found = slic(np.asarray(small), count, compactness=20, sigma=1, start_label=0)
    numbered = Image.fromarray(_in_reading_order(found).astype(np.int32))
    return np.asarray(numbered.resize(image.size, Image.Resampling.NEAREST), dtype=np.intp)


def _custom_regions(document: ImageDocument, unit: Any) -> Indices:
    shape = document.pixels.shape[:2]
    try:
        regions = np.asarray(unit(document.pixels.copy()) if callable(unit) else unit)
    except Exception as error:
        raise InputError(
            f"The unit {quote(unit)} gave no map of regions ({cause(error)}). Give an array of "
            "whole numbers, or a function from the pixels to one."
        ) from error
    if regions.shape != shape or regions.dtype.kind not in "biu":
        raise InputError(
            f"The map of regions must hold whole numbers and be shaped {shape}, not "
            f"{regions.dtype} shaped {regions.shape}."
        )
    return regions.astype(np.intp)


def _in_reading_order(regions: Indices) -> Indices:
    labels, first, inverse = np.unique(regions, return_index=True, return_inverse=True)
    free = np.flatnonzero(labels >= 0)
    if not 0 < len(free) <= _MAX_REGIONS:
        raise InputError(
            f"The map has {len(free):,} regions that can be left out. Give 1 to {_MAX_REGIONS:,}."
        )
    numbers = np.full(len(labels), -1)
    numbers[free[np.argsort(first[free])]] = np.arange(len(free))
    return numbers[inverse].reshape(regions.shape)


def _features(regions: Indices) -> Iterator[Feature]:
    height, width = regions.shape
    # In a large image, the middle is sought among fewer pixels.
    stride = math.ceil(max(height, width) / _PREVIEW_SIDE)
    for index, (rows, columns) in enumerate(ndimage.find_objects(regions + 1)):
        inside = regions[rows, columns] == index
        step = stride if inside[::stride, ::stride].any() else 1
        depth = np.asarray(ndimage.distance_transform_edt(np.pad(inside[::step, ::step], 1)))
        down, across = np.unravel_index(depth.argmax(), depth.shape)
        x, y = int(columns.start + (across - 1) * step), int(rows.start + (down - 1) * step)
        place = f"{_ROWS[3 * y // height]} {_COLUMNS[3 * x // width]}".strip() or "centre"
        box = (columns.start, rows.start, columns.stop, rows.stop)
        yield Feature(f"region {index} ({place})", "image", (), region=Region(box, (x, y)))
