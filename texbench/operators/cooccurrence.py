"""Grey-level co-occurrence (GLCM) and grey-level difference (GLD) histograms, at distance 1."""

from collections.abc import Iterable
from functools import cache
from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from texbench.arrays import Array
from texbench.images.picture import Picture
from texbench.operators.mappings import Bins, unmapped
from texbench.operators.patterns import Code
from texbench.operators.ranged import RangedOperator
from texbench.operators.stencils import CENTRE, Point, Stencil

DIRECTIONS = {0: (0, 1), 45: (-1, 1), 90: (-1, 0), 135: (-1, -1)}


class PairOperator(RangedOperator):
    """Pairs of adjacent pixels, in one block for each channel and direction."""

    levels: int = Field(256, ge=2, le=1024)

    def bins(self) -> int:
        raise NotImplementedError

    def count_direction(self, picture: Picture, planes: Array, offset: Point) -> Array:
        raise NotImplementedError

    def blocks(self) -> dict[str, int]:
        return {f"{channel}.{angle}": self.bins() for channel in self.channels for angle in DIRECTIONS}

    def support(self) -> int:
        return 2

    def count(self, picture: Picture) -> Iterable[Array]:
        planes = self.quantised(picture, self.levels)
        directions = [self.count_direction(picture, planes, offset) for offset in DIRECTIONS.values()]
        return [counts[channel] for channel in range(len(planes)) for counts in directions]


class Glcm(PairOperator):
    """The symmetric co-occurrence matrix itself, row by row."""

    type: Literal["glcm"] = "glcm"
    long_name = "grey-level co-occurrence matrices"
    nanoseconds = 4

    def bins(self) -> int:
        return self.levels**2

    def count_direction(self, picture: Picture, planes: Array, offset: Point) -> Array:
        stencil = _pair(offset, self.levels, 1)
        counts = Code(stencil).count(planes, stencil.valid(picture), unmapped(self.bins()))
        for row in counts.view(np.int32):
            matrix = row.reshape(self.levels, self.levels)
            matrix += cv2.transpose(matrix)
        return counts


class Gld(PairOperator):
    """The histogram of absolute differences."""

    type: Literal["gld"] = "gld"
    long_name = "grey-level differences"
    nanoseconds = 3

    def bins(self) -> int:
        return self.levels

    def count_direction(self, picture: Picture, planes: Array, offset: Point) -> Array:
        stencil = _pair(offset, 1, -1)
        return Code(stencil).count(planes, stencil.valid(picture), _absolute(self.levels))


@cache
def _pair(offset: Point, centre_weight: int, neighbour_weight: int) -> Stencil:
    return Stencil([{CENTRE: centre_weight, offset: neighbour_weight}])


@cache
def _absolute(levels: int) -> Bins:
    """Bins for signed differences, which arrive in two's complement."""
    codes = np.arange(2 << (levels - 1).bit_length())
    return Bins(np.minimum(np.minimum(codes, len(codes) - codes), levels).astype(np.uint32), levels)
