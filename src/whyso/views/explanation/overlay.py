"""An image with its regions tinted by weight."""

import io

import numpy as np
from PIL import Image

from whyso.core.errors import FileError, cause
from whyso.views import palette
from whyso.views.explanation.regions import Regions

_SIDE = 880  # Twice what a page shows, for sharp screens.
_STRIPE = 16


def original(regions: Regions) -> Image.Image:
    """The stored preview, at the size at which it is drawn."""
    picture = regions.picture
    factor = _SIDE / max(picture.width, picture.height)
    size = (max(1, round(picture.width * factor)), max(1, round(picture.height * factor)))
    try:
        preview = Image.open(io.BytesIO(picture.preview), formats=["JPEG"])
        return preview.convert("RGB").resize(size, Image.Resampling.LANCZOS)
    except Exception as error:  # Pillow's decoders raise errors of many kinds.
        raise FileError(
            f"The explanation's image is damaged ({cause(error)}). Explain it again."
        ) from error


def tinted(regions: Regions) -> Image.Image:
    """In grey, so that every colour is a weight. Regions that oppose are striped as well."""
    grey = original(regions).convert("L")
    numbers = Image.fromarray(regions.picture.regions.astype(np.int32))
    owner = np.asarray(numbers.resize(grey.size, Image.Resampling.NEAREST))
    strengths = [*regions.strengths, 0.0]  # The last is that of -1, the pixels that always stay.
    colours = np.array([[*bytes.fromhex(palette.side(each)[1:])] for each in strengths])
    alpha = np.array([1.25 * palette.opacity(each) for each in strengths])[owner]
    down, across = np.indices(owner.shape)
    alpha[(np.array(strengths)[owner] < 0) & ((down + across) % _STRIPE < _STRIPE // 3)] *= 0.15
    ground = (30 + 0.76 * np.asarray(grey))[..., None]
    pixels = ground + alpha[..., None] * (colours[owner] - ground)

    edge = np.zeros(owner.shape, dtype=bool)
    edge[1:] |= owner[1:] != owner[:-1]
    edge[:, 1:] |= owner[:, 1:] != owner[:, :-1]
    pixels[edge] += 0.6 * (255 - pixels[edge])
    return Image.fromarray(pixels.round().astype(np.uint8))


def as_jpeg(image: Image.Image) -> bytes:
    output = io.BytesIO()
    image.save(output, "JPEG", quality=85, subsampling=0)
    return output.getvalue()
