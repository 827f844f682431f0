"""A decoded image, as operators see it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import cv2
import numpy as np

from texbench.arrays import Array
from texbench.images.decoded import Decoded
from texbench.images.regions import Box
from texbench.images.scale import PLAIN, Scale
from texbench.jit import kernel

Channel = Literal["red", "green", "blue", "gray"]
COLOURS: tuple[Channel, ...] = ("red", "green", "blue")
#: So many squares of 8-bit levels fit 32 bits.
_CHUNK = 2**16


@dataclass(frozen=True, slots=True)
class Moments:
    """Exact statistics of one channel's levels, inside the mask. The properties are in values."""

    pixels: int
    total: int
    squares: int
    lowest: int
    highest: int
    scale: Scale = PLAIN

    @property
    def bounds(self) -> tuple[float, float]:
        return self.scale.value(self.lowest), self.scale.value(self.highest)

    @property
    def mean(self) -> float:
        return self.scale.value(self.total / max(self.pixels, 1))

    @property
    def deviation(self) -> float:
        return self.scale.step * math.sqrt(self.pixels * self.squares - self.total**2) / max(self.pixels, 1)


class Picture:
    """Planes of 8- or 16-bit pixels, shaped (1 or 3, rows, columns), and an optional mask of 0 and 1."""

    def __init__(self, planes: Array, mask: Array | None = None, scale: Scale = PLAIN) -> None:
        self.planes = planes
        self.mask = mask
        #: What the levels stand for.
        self.scale = scale
        #: What lies outside the tissue, if anything does: only the `background` control looks there.
        self.background: Array | None = None
        #: After a crop, the grey image with its background: that control sees what it would without the crop.
        self.uncropped: Picture | None = None
        self._moments: dict[Channel, Moments] = {}

    @classmethod
    def of(cls, image: Array, mask: Array | None = None, scale: Scale = PLAIN) -> "Picture":
        """From a grey (rows, columns) or RGB (rows, columns, 3) array. Non-zero mask pixels are inside."""
        if image.ndim == 2:
            planes = np.require(image[None], requirements=["C", "W"])
        else:
            planes = np.empty((3, *image.shape[:2]), image.dtype)
            cv2.split(image, list(planes))
        return cls(planes, None if mask is None else np.ascontiguousarray(mask != 0).view(np.uint8), scale)

    @classmethod
    def of_decoded(cls, decoded: Decoded) -> "Picture":
        """Padding lies outside its mask, whether or not a mask was given."""
        mask = decoded.mask
        if decoded.tissue is not None:
            mask = decoded.tissue if mask is None else np.logical_and(mask, decoded.tissue)
        return cls.of(decoded.pixels, mask, decoded.scale)

    def with_pixels(self, planes: Array, mask: Array | None) -> "Picture":
        """Another size or part of the same image."""
        return Picture(planes, mask, self.scale)

    def cut(self, box: Box) -> "Picture":
        rows, columns = box.slices
        mask = None if self.mask is None else self.mask[rows, columns].copy()
        return self.with_pixels(self.planes[:, rows, columns].copy(), mask)

    def patch(self, box: Box) -> "Picture":
        """A part that lies wholly inside the mask, and so needs none."""
        rows, columns = box.slices
        return self.with_pixels(self.planes[:, rows, columns].copy(), None)

    @property
    def shape(self) -> tuple[int, int]:
        return self.planes.shape[1], self.planes.shape[2]

    @property
    def area(self) -> int:
        """How many pixels are inside the mask."""
        return self.planes[0].size if self.mask is None else cv2.countNonZero(self.mask)

    @property
    def depth(self) -> int:
        return 8 * self.planes.itemsize

    @property
    def channels(self) -> tuple[Channel, ...]:
        return ("gray",) if len(self.planes) == 1 else (*COLOURS, "gray")

    def plane(self, channel: Channel) -> Array:
        return self._gray if channel == "gray" else self.planes[COLOURS.index(channel)]

    def stack(self, channels: Sequence[Channel]) -> Array:
        if tuple(channels) == COLOURS:
            return self.planes
        return self.plane(channels[0])[None] if len(channels) == 1 else np.stack([*map(self.plane, channels)])

    def moments(self, channel: Channel) -> Moments:
        if channel not in self._moments:
            inside = None if self.mask is None else self.mask.ravel()
            sums = _moments(self.plane(channel).ravel(), inside, np.uint32(0) if self.depth == 8 else np.uint64(0))
            self._moments[channel] = Moments(*sums, self.scale)
        return self._moments[channel]

    @cached_property
    def _gray(self) -> Array:
        if len(self.planes) == 1:
            return self.planes[0]
        gray = np.empty_like(self.planes[0])
        _luma(self.planes.reshape(3, -1), gray.ravel())
        return gray


@kernel
def _luma(planes: Array, gray: Array) -> None:
    # BT.601 weights in 16-bit fixed point, spelled out so that no library version can change a level.
    red, green, blue = planes[0], planes[1], planes[2]
    for i in range(len(gray)):
        gray[i] = np.uint32(19595 * red[i] + 38470 * green[i] + 7471 * blue[i] + 32768) >> 16


@kernel
def _moments(values: Array, inside: Array | None, zero: Any) -> tuple[int, int, int, int, int]:
    """Each chunk adds up in the type of `zero`: the narrower that is, the more lanes a vector has."""
    narrow, level = type(zero), type(values[0])
    pixels = total = squares = np.int64(0)
    lowest, highest = level(-1), level(0)
    for start in range(0, len(values), _CHUNK):
        chunk, own_pixels, own_total, own_squares = values[start : start + _CHUNK], zero, zero, zero
        for i in range(len(chunk)):
            marks = level(-1) if inside is None else level(level(-1) * inside[np.uint64(start + i)])
            kept = level(chunk[i] & marks)
            own_pixels = narrow(own_pixels + (marks & 1))
            own_total = narrow(own_total + kept)
            own_squares = narrow(own_squares + np.uint32(kept * kept))
            lowest, highest = min(lowest, level(kept | ~marks)), max(highest, kept)
        pixels, total, squares = (
            pixels + np.int64(own_pixels),
            total + np.int64(own_total),
            squares + np.int64(own_squares),
        )
    return pixels, total, squares, lowest, highest  # type: ignore[return-value]
