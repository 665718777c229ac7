"""The part of an explanation that stores an image."""

import zlib
from typing import Annotated

import numpy as np
from msgspec import Meta

from whyso.core.records import Record
from whyso.core.types import Indices

_Side = Annotated[int, Meta(ge=1)]
_STORED = "<i2"


class Picture(Record, frozen=True):
    """A JPEG preview, and the feature of each pixel at the size that the model was given."""

    width: _Side
    height: _Side
    preview: bytes
    packed_regions: bytes  # zlib, over little-endian 16-bit integers, row by row

    @classmethod
    def of(cls, preview: bytes, regions: Indices) -> "Picture":
        """Make a picture from a JPEG and the feature of each pixel."""
        height, width = regions.shape
        return cls(width, height, preview, zlib.compress(regions.astype(_STORED).tobytes()))

    @property
    def regions(self) -> Indices:
        """The position in `features` of each pixel's region, or -1: (height, width)."""
        data = zlib.decompressobj().decompress(self.packed_regions, 2 * self.width * self.height)
        return np.frombuffer(data, _STORED).reshape(self.height, self.width).astype(np.intp)

    def __repr__(self) -> str:
        return f"<Picture of {self.width} by {self.height} pixels>"
