"""Where a code looks: weighted sums of the pixels around a centre, in fixed point."""

import math
from collections.abc import Mapping, Sequence
from functools import cache, cached_property, lru_cache
from typing import Literal

import cv2
import numpy as np

from texbench.arrays import Array
from texbench.images.picture import Picture
from texbench.operators.cell import Cell

Point = tuple[int, int]
Sum = Mapping[Point, int]
Shape = Literal["circle", "square"]

CENTRE = (0, 0)
UNIT_WEIGHT = 4096
RADII = {1: 1.0, 2: 2.4298716, 3: 5.4424964}
WINDOWS = {1: 1, 2: 3, 3: 7}
_MOST_REMEMBERED_PIXELS = 2**18


class Stencil:
    """Weighted sums on a plane that is first box-summed over `window`, and then perhaps Sobel-filtered."""

    def __init__(self, sums: Sequence[Sum], window: int = 1, gradient: bool = False, unit: int = 1) -> None:
        self.sums, self.window, self.gradient, self.unit = sums, window, gradient, unit
        self.variants = 3 if gradient else 1
        #: What a difference of one grey level amounts to in these sums.
        self.grey_level = unit * window**2
        self.points = np.array([CENTRE, *(point for weights in sums for point in weights)], np.int64)
        #: How far the filters reach beyond a tap.
        self.blur = window // 2 + gradient
        self.above, self.left = (self.blur - self.points.min(axis=0)).tolist()
        self.below, self.right = (self.blur + self.points.max(axis=0)).tolist()
        #: How far apart the filtered values of pixels from 0 to 1 can be. Sobel subtracts boxes that mostly overlap.
        self.spread = 8 * window * min(window, 2) if gradient else window**2
        #: The largest absolute sum that those can give.
        self.gain = self.spread * max(sum(max(weight, 0) for weight in weights.values()) for weights in sums)

    @property
    def support(self) -> int:
        return 1 + max(self.above + self.below, self.left + self.right)

    def valid(self, picture: Picture) -> Array:
        """1 at each pixel whose code depends only on pixels inside the image and the mask."""
        inside = self._inside(picture)
        return inside & picture.centres if isinstance(picture, Cell) else inside

    def _inside(self, picture: Picture) -> Array:
        if picture.mask is not None:
            return _eroded(square_interior(picture.mask, self.blur), self._footprint)
        interior = _small_interior if picture.planes[0].size <= _MOST_REMEMBERED_PIXELS else _interior
        return interior(picture.shape, self.above, self.below, self.left, self.right)

    @cached_property
    def _footprint(self) -> Array:
        reach = int(np.abs(self.points).max())
        taps = np.zeros((2 * reach + 1,) * 2, np.uint8)
        taps[self.points[:, 0] + reach, self.points[:, 1] + reach] = 1
        return taps


def square_interior(mask: Array, reach: int) -> Array:
    return _eroded(mask, np.ones((2 * reach + 1,) * 2, np.uint8)) if reach else mask


def _eroded(mask: Array, footprint: Array) -> Array:
    return cv2.erode(mask, footprint, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))


def _interior(shape: tuple[int, int], above: int, below: int, left: int, right: int) -> Array:
    valid = np.zeros(shape, np.uint8)
    valid[above : max(shape[0] - below, 0), left : max(shape[1] - right, 0)] = 1
    return valid


_small_interior = lru_cache(maxsize=64)(_interior)


@cache
def ring(shape: Shape, scale: int, gradient: bool = False, sign: int = 1) -> Stencil:
    """`sign` times each of 8 neighbours minus the centre, anticlockwise from the right."""
    radius, unit = RADII[scale], UNIT_WEIGHT if shape == "circle" else 1
    sums = []
    for neighbour in range(8):
        angle = 2 * math.pi * neighbour / 8
        down, across = -math.sin(angle), math.cos(angle)
        if shape == "circle":
            weights = _bilinear(radius * down, radius * across)
        else:
            weights = {(round(radius) * round(down), round(radius) * round(across)): 1}
        weights[CENTRE] = weights.get(CENTRE, 0) - unit
        sums.append({point: sign * weight for point, weight in weights.items()})
    return Stencil(sums, WINDOWS[scale], gradient, unit)


def _bilinear(row: float, column: float) -> dict[Point, int]:
    top, left = math.floor(row), math.floor(column)
    weights = {
        (y, x): round((1 - abs(row - y)) * (1 - abs(column - x)) * UNIT_WEIGHT)
        for y in (top, top + 1)
        for x in (left, left + 1)
    }
    weights[max(weights, key=weights.__getitem__)] += UNIT_WEIGHT - sum(weights.values())
    return {point: weight for point, weight in weights.items() if weight}


@lru_cache(maxsize=64)
def pair_differences(pairs: tuple[tuple[int, int, int, int], ...]) -> Stencil:
    """The first point of each (row, column, row, column) minus the second."""
    return Stencil([{pair[:2]: 1, pair[2:]: -1} for pair in pairs])
