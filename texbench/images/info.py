"""What checks and constants need to know of an image, so that they need not decode it again."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import xxhash
from pydantic import TypeAdapter

from texbench.arrays import Array
from texbench.images.decoded import Header
from texbench.images.picture import Channel, Moments, Picture
from texbench.images.regions import Layout
from texbench.images.scale import PLAIN, Scale


@dataclass(frozen=True)
class ImageInfo:
    #: Digests of the decoded pixels, whatever file held them; and of those pixels with the mask in force.
    pixels: str
    content: str
    #: As stored.
    width: int
    height: int
    header: Header
    depth: int
    stored_grey: bool
    #: Whether the channels are equal everywhere, and whether all pixels are.
    neutral: bool
    blank: bool
    layout: Layout
    #: Whether any part lies outside the mask or, with no mask, in a dark surround.
    background: bool
    #: Whether a surround was found around a field of view.
    surround: bool
    #: Of the prepared picture, and of each of its patches.
    moments: dict[Channel, Moments]
    patch_moments: tuple[dict[Channel, Moments], ...]

    @property
    def side(self) -> int:
        """The shorter side, after cropping and resizing."""
        return min(self.layout.shape)

    @property
    def feature_rows(self) -> int:
        """How many pictures an operator is given: its patches, or else itself."""
        return len(self.layout.patches) if self.layout.patch_size else 1

    @property
    def scale(self) -> Scale:
        return self.moments["gray"].scale

    def dumps(self) -> bytes:
        return _codec().dump_json(self)

    @staticmethod
    def loads(stored: bytes) -> "ImageInfo":
        return _codec().validate_json(stored)


@cache
def _codec() -> TypeAdapter[ImageInfo]:
    return TypeAdapter(ImageInfo)


def describe(header: Header, original: Picture, picture: Picture, layout: Layout, surround: bool) -> ImageInfo:
    """From the image as stored, and as operators see it."""
    planes = original.planes
    neutral = all(np.array_equal(planes[0, :1], other[:1]) and np.array_equal(planes[0], other) for other in planes[1:])
    pixels = _digest(planes[:1] if neutral else planes)
    content = pixels if original.mask is None else _digest(original.mask, pixels)
    # The same levels on another scale are another image.
    scale = "" if original.scale == PLAIN else f"{original.scale.zero:+}{original.scale.step:+}"
    return ImageInfo(
        pixels=pixels + scale,
        content=content + scale,
        width=original.shape[1],
        height=original.shape[0],
        header=header,
        depth=picture.depth,
        stored_grey=len(planes) == 1,
        neutral=neutral,
        blank=not np.ptp(planes[:, 0], axis=1).any() and not np.ptp(planes, axis=(1, 2)).any(),
        layout=layout,
        background=(picture.uncropped or picture).background is not None,
        surround=surround,
        moments=_moments(picture),
        patch_moments=tuple(_moments(picture.patch(box)) for box in layout.patches),
    )


def _moments(picture: Picture) -> dict[Channel, Moments]:
    return {channel: picture.moments(channel) for channel in picture.channels}


def _digest(array: Array, before: str = "") -> str:
    hasher = xxhash.xxh3_128(f"{before}{array.shape}{array.itemsize}".encode())
    hasher.update(array.data)
    return hasher.hexdigest()
