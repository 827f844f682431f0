"""From decoded pixels to what operators see, and the facts that checks need without decoding again."""

import json
from dataclasses import astuple, dataclass, fields

import cv2
import numpy as np
import xxhash

from texbench.arrays import Array
from texbench.data.images import check_extent
from texbench.data.masks import field_and_surround
from texbench.data.picture import Channel, Moments, Picture
from texbench.data.samples import Decoded
from texbench.errors import UserError


@dataclass(frozen=True)
class Facts:
    #: Digests of the decoded pixels, whatever file held them; and of those pixels with the mask in force.
    pixels: str
    content: str
    #: As stored.
    width: int
    height: int
    format: str
    depth: int
    stored_grey: bool
    #: Whether the channels are equal everywhere, and whether all pixels are.
    neutral: bool
    blank: bool
    #: The shorter side after resizing.
    side: int
    #: Whether any part lies outside the mask or, with no mask, in a dark surround.
    background: bool
    moments: dict[Channel, Moments]

    def dumps(self) -> bytes:
        plain = [getattr(self, each.name) for each in fields(self)[:-1]]
        return json.dumps([*plain, {channel: astuple(each) for channel, each in self.moments.items()}]).encode()

    @classmethod
    def loads(cls, stored: bytes) -> "Facts":
        *plain, moments = json.loads(stored)
        return cls(*plain, {channel: Moments(*values) for channel, values in moments.items()})  # type: ignore[call-arg]


@dataclass(frozen=True)
class Preparation:
    resize: int | None = None
    fov: bool = False

    def apply(self, decoded: Decoded, name: str) -> tuple[Picture, Facts]:
        original = Picture.of(decoded.pixels, decoded.mask)
        picture = self._resized(original, name)
        field, background = field_and_surround(picture.planes) or (None, None)
        if self.fov and field is not None:
            picture = Picture(picture.planes, field if picture.mask is None else field & picture.mask)
        if decoded.mask is not None:
            assert picture.mask is not None
            if not picture.mask.any():
                raise UserError(f"{name}: no pixel is inside its mask. Draw the mask again, or remove the row.")
            background = None if picture.mask.all() else 1 - picture.mask
        picture.background = background
        planes = original.planes
        neutral = all(
            np.array_equal(planes[0, :1], other[:1]) and np.array_equal(planes[0], other) for other in planes[1:]
        )
        pixels = _digest(planes[:1] if neutral else planes)
        facts = Facts(
            pixels=pixels,
            content=pixels if original.mask is None else _digest(original.mask, pixels),
            width=original.shape[1],
            height=original.shape[0],
            format=decoded.format,
            depth=picture.depth,
            stored_grey=len(planes) == 1,
            neutral=neutral,
            blank=not np.ptp(planes[:, 0], axis=1).any() and not np.ptp(planes, axis=(1, 2)).any(),
            side=min(picture.shape),
            background=background is not None,
            moments={channel: picture.moments(channel) for channel in picture.channels},
        )
        return picture, facts

    def _resized(self, picture: Picture, name: str) -> Picture:
        side = min(picture.shape)
        if self.resize in (None, side):
            return picture
        assert self.resize
        height, width = (round(extent * self.resize / side) for extent in picture.shape)
        check_extent(f"{name}, resized", width, height)
        method = cv2.INTER_AREA if self.resize < side else cv2.INTER_LINEAR_EXACT
        planes = np.stack([cv2.resize(plane, (width, height), interpolation=method) for plane in picture.planes])
        if picture.mask is None:
            return Picture(planes)
        return Picture(planes, cv2.resize(picture.mask, (width, height), interpolation=cv2.INTER_NEAREST_EXACT))


def _digest(array: Array, before: str = "") -> str:
    hasher = xxhash.xxh3_128(f"{before}{array.shape}{array.itemsize}".encode())
    hasher.update(array.data)
    return hasher.hexdigest()
