"""Loading the pixels to explain from a file, a Pillow image or an array."""

import io
import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from whyso.core.document import Document
from whyso.core.errors import FileError, InputError, cause, quote
from whyso.core.files import read_bytes
from whyso.core.types import Input

_MIN_SIDE = 2


@dataclass(frozen=True, eq=False)
class ImageDocument(Document):
    """An image as an input."""

    pixels: NDArray[Any]  # The user's array, or the image upright, in RGB and on white.
    is_array: bool  # Whether the model gets an array, and not a Pillow image.
    # Pillow's own conversion, where that may differ: it ignores transparency, and clips at 255.
    converted: NDArray[Any] | None = None

    @property
    def texts(self) -> dict[Any, str]:
        """Empty, since an image has no text."""
        return {}

    @property
    def input(self) -> Input:
        """A copy of the untouched image, in the form that the model takes."""
        return self.wrap(self.pixels.copy())

    def wrap(self, pixels: NDArray[Any]) -> Input:
        """Return pixels in the form that the model takes."""
        return pixels if self.is_array else Image.fromarray(pixels)


def image_document(given: Any) -> ImageDocument:
    """Load an image from an array, a path or a Pillow image, and refuse what is none."""
    if isinstance(given, np.ndarray):
        _check_pixels(given)
        return ImageDocument("image", ("image",), ("image",), given, is_array=True)
    if isinstance(given, str | os.PathLike):
        name = os.fsencode(given).decode(errors="replace")
        image = _open(Path(given))
    else:
        try:
            name, image = "image", ImageOps.exif_transpose(given)
        except Exception as error:
            raise InputError(f"Cannot read the image ({cause(error)}). Open it again.") from error
    is_high_depth = image.mode.startswith(("I", "F"))  # Converting these to RGB clips them at 255.
    pixels = np.asarray(as_rgb(np.asarray(image)) if is_high_depth else _on_white(image))
    _check_pixels(pixels)
    converted = None
    if is_high_depth or image.has_transparency_data:
        converted = np.asarray(image.convert("RGB" if is_high_depth else "RGBA"))[..., :3]
    return ImageDocument("image", ("image",), (name,), pixels, is_array=False, converted=converted)


def value_range(pixels: NDArray[Any]) -> tuple[float, float]:
    """Return the values of black and white: 0 and 1, 0 and 255, or the pixels' own ends."""
    low, high = float(pixels.min()), float(pixels.max())
    if low < 0 or high > 255:
        return low, high
    return (0, 1) if high <= 1 and pixels.dtype != np.uint8 else (0, 255)


def as_rgb(pixels: NDArray[Any]) -> Image.Image:
    """Convert an array to an RGB image, as a person would see it."""
    if pixels.dtype != np.uint8:
        low, high = value_range(pixels)
        scaled = (pixels.astype(np.float32) - low) * (255 / (high - low or 1))
        pixels = np.rint(scaled).astype(np.uint8)
    return _on_white(Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels))


def _open(path: Path) -> Image.Image:
    name, data = quote(str(path), 200), read_bytes(path)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            return ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    except UnidentifiedImageError:
        raise FileError(
            f"{name} is not an image that Pillow can read. Give a JPEG, PNG, WebP or TIFF file."
        ) from None
    except Image.DecompressionBombError:
        raise FileError(f"{name} has too many pixels to open safely. Make it smaller.") from None
    except Exception as error:  # Pillow's decoders raise errors of many kinds.
        raise FileError(
            f"{name} is a damaged image ({cause(error)}). Restore it from a copy."
        ) from error


def _on_white(image: Image.Image) -> Image.Image:
    if not image.has_transparency_data:
        return image if image.mode == "RGB" else image.convert("RGB")
    white = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")


def _check_pixels(pixels: NDArray[Any]) -> None:
    shaped = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4))
    if not shaped or pixels.dtype.kind not in "uif":
        raise InputError(
            "An image must be an array of numbers shaped (height, width) or (height, width, 1, 3 "
            f"or 4), not {pixels.dtype} shaped {pixels.shape}. Put the channels last; for "
            "several inputs, use explain_many."
        )
    if min(pixels.shape[:2]) < _MIN_SIDE:
        raise InputError(
            f"The image is {pixels.shape[1]} by {pixels.shape[0]} pixels, too small to cut into "
            "regions. Give a larger one."
        )
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise InputError("The image holds NaN or infinity. Replace them with numbers.")
