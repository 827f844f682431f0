"""The parts of an image that `crop` and `patches` choose, and where they lie in the image as stored."""

from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, NamedTuple

import cv2
import numpy as np
from pydantic import Field, model_validator

from texbench.arrays import Array
from texbench.options import Options

Crop = Annotated[float, Field(gt=0, le=1, description="The central share of each side, before `resize`.")]


class Patches(Options):
    size: int = Field(ge=3, le=8192)
    stride: int | None = Field(None, ge=1, description="Default: the size.")

    @model_validator(mode="before")
    @classmethod
    def _size_alone(cls, value: Any) -> Any:
        return {"size": value} if isinstance(value, int | str) else value

    @property
    def step(self) -> int:
        return self.stride or self.size


class Box(NamedTuple):
    top: int
    left: int
    height: int
    width: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)


#: How `texbench features` says which patch a row is: its number within its image, and its box in the stored image.
PATCH_COLUMNS = ["patch", *Box._fields]


@dataclass(frozen=True)
class Layout:
    """Where the picture that operators see comes from."""

    #: The part of the stored image that is kept: all of it, without `crop`.
    crop: Box
    #: The rows and columns that this part is resized to.
    shape: tuple[int, int]
    #: With `patches`: their size, and each one's place in the resized picture, row by row.
    patch_size: int | None = None
    patches: tuple[Box, ...] = ()

    def in_stored(self, box: Box) -> Box:
        """A box of the resized picture, to the nearest pixel of the stored image. Boxes that touch still do.

        >>> Layout(Box(10, 20, 100, 200), (50, 100)).in_stored(Box(5, 0, 8, 8))
        Box(top=20, left=20, height=16, width=16)
        """
        down, across = self.crop.height / self.shape[0], self.crop.width / self.shape[1]
        top, bottom = round(box.top * down), round((box.top + box.height) * down)
        left, right = round(box.left * across), round((box.left + box.width) * across)
        return Box(self.crop.top + top, self.crop.left + left, bottom - top, right - left)


def central_box(shape: tuple[int, int], share: float) -> Box:
    """
    >>> central_box((10, 20), 0.6)
    Box(top=2, left=4, height=6, width=12)
    """
    height, width = (max(round(extent * share), 1) for extent in shape)
    return Box((shape[0] - height) // 2, (shape[1] - width) // 2, height, width)


def patch_corners(mask: Array, patches: Patches) -> Array:
    """The (top, left) of each patch of a grid that lies wholly in the mask. There are none only if none would fit.

    >>> patch_corners(np.ones((5, 11), np.uint8), Patches(size=3)).tolist()
    [[1, 1], [1, 4], [1, 7]]
    """
    if patches.size > min(mask.shape):
        return np.empty((0, 2), int)
    square = np.ones((patches.size, patches.size), np.uint8)
    fits = cv2.erode(mask, square, anchor=(0, 0), borderType=cv2.BORDER_CONSTANT, borderValue=[0])
    left, top, width, height = cv2.boundingRect(fits)
    fits, step = fits[top : top + height, left : left + width], patches.step
    if not fits.size:
        return np.empty((0, 2), int)

    def grid(start: tuple[int, ...]) -> Array:
        return np.argwhere(fits[start[0] :: step, start[1] :: step]) * step + start

    # A round mask may hold more with a patch at its centre, or more with a seam there.
    corners = max(map(grid, product(_centred_starts(height, step), _centred_starts(width, step))), key=len)
    if not len(corners):
        corners = grid(tuple(_most_central(fits) % step))
    return corners + np.array([top, left])


def _centred_starts(places: int, step: int) -> tuple[int, int]:
    """Where the two grids start that are symmetric about the middle of so many places. The fuller is first."""
    spare = (places - 1) % step
    return spare // 2, (spare + step) // 2


def _most_central(fits: Array) -> Array:
    places = np.argwhere(fits)
    return places[np.square(2 * places + 1 - fits.shape).sum(axis=1).argmin()]
