"""The two images of an `ImageOverlay`: the stored preview, and a copy that is tinted by weight."""

import io
from base64 import b64encode
from typing import TYPE_CHECKING

import numpy as np

from whyso.core.errors import FileError, cause, require
from whyso.core.types import Floats
from whyso.views import palette
from whyso.views.blocks import ImageOverlay

if TYPE_CHECKING:
    from PIL.Image import Image

_SIDE = 880  # Twice what a page shows, for sharp screens.
_STRIPE = 16


def plain_and_tinted(overlay: ImageOverlay) -> tuple["Image", "Image"]:
    """Return both images, at the size at which they are drawn."""
    require("image", "Showing an image", "PIL")
    from PIL import Image

    picture = overlay.picture
    factor = _SIDE / max(picture.width, picture.height)
    size = (max(1, round(picture.width * factor)), max(1, round(picture.height * factor)))
    try:
        preview = Image.open(io.BytesIO(picture.preview), formats=["JPEG"])
        plain = preview.convert("RGB").resize(size, Image.Resampling.LANCZOS)
    except Exception as error:  # Pillow's decoders raise errors of many kinds.
        raise FileError(
            f"The explanation's image is damaged ({cause(error)}). Explain it again."
        ) from error
    numbers = Image.fromarray(picture.regions.astype(np.int32))
    regions = np.asarray(numbers.resize(size, Image.Resampling.NEAREST))
    pixels = _tinted(np.asarray(plain.convert("L")), regions, overlay)
    return plain, Image.fromarray(pixels.round().astype(np.uint8))


def image_sources(overlay: ImageOverlay) -> list[str]:
    """Return the plain and the tinted image as data URLs, to embed in a page."""
    sources = []
    for image in plain_and_tinted(overlay):
        file = io.BytesIO()
        image.save(file, "JPEG", quality=85, subsampling=0)
        sources.append(f"data:image/jpeg;base64,{b64encode(file.getvalue()).decode()}")
    return sources


def _tinted(grey: np.ndarray, regions: np.ndarray, overlay: ImageOverlay) -> Floats:
    """Tint a grey image, so that every colour is a weight. Regions that oppose are striped too."""
    strengths = [*overlay.strengths, 0.0]  # The last is that of -1, the pixels that always stay.
    colours = np.array([[*bytes.fromhex(palette.side(each)[1:])] for each in strengths])
    alpha = np.array([1.25 * palette.opacity(each) for each in strengths])[regions]
    down, across = np.indices(regions.shape)
    alpha[(np.array(strengths)[regions] < 0) & ((down + across) % _STRIPE < _STRIPE // 3)] *= 0.15
    ground = (30 + 0.76 * grey)[..., None]
    pixels: Floats = ground + alpha[..., None] * (colours[regions] - ground)

    edge = np.zeros(regions.shape, dtype=bool)
    edge[1:] |= regions[1:] != regions[:-1]
    edge[:, 1:] |= regions[:, 1:] != regions[:, :-1]
    pixels[edge] += 0.6 * (255 - pixels[edge])
    return pixels
