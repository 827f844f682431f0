"""Grey-level co-occurrence (GLCM) and grey-level difference (GLD) histograms, at distance 1."""

from collections.abc import Iterable
from functools import cache
from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from texbench.arrays import Array
from texbench.images.picture import Picture
from texbench.operators.cell import Cell
from texbench.operators.codes import Code
from texbench.operators.kernels import DIFFERENCE_COPIES, tally_differences
from texbench.operators.mappings import unmapped
from texbench.operators.patterns import count_codes
from texbench.operators.ranged import RangedOperator
from texbench.operators.stencils import CENTRE, Point, Stencil

DIRECTIONS = {0: (0, 1), 45: (-1, 1), 90: (-1, 0), 135: (-1, -1)}
_UP_AND_ACROSS = np.array([(-down, across) for down, across in DIRECTIONS.values()])
_CHUNK_PIXELS = 4096


class PairOperator(RangedOperator):
    """Pairs of adjacent pixels, in one block for each channel and direction."""

    levels: int = Field(256, ge=2, le=1024)

    def bins(self) -> int:
        raise NotImplementedError

    def blocks(self) -> dict[str, int]:
        return {f"{channel}.{angle}": self.bins() for channel in self.channels for angle in DIRECTIONS}

    def support(self) -> int:
        return 2


class Glcm(PairOperator):
    """The symmetric co-occurrence matrix itself, row by row."""

    type: Literal["glcm"] = "glcm"
    long_name = "grey-level co-occurrence matrices"
    nanoseconds = 4

    def bins(self) -> int:
        return self.levels**2

    def count(self, picture: Picture) -> Iterable[Array]:
        planes = self.quantised(picture, self.levels)
        directions = [self._count_direction(picture, planes, offset) for offset in DIRECTIONS.values()]
        return [counts[channel] for channel in range(len(planes)) for counts in directions]

    def _count_direction(self, picture: Picture, planes: Array, offset: Point) -> Array:
        stencil = _pair(offset, self.levels)
        counts = count_codes(Code(stencil), planes, stencil.valid(picture), unmapped(self.bins()))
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

    def count(self, picture: Picture) -> Iterable[Array]:
        planes, width = self.quantised(picture, self.levels), picture.shape[1]
        mask = None if picture.mask is None else picture.mask.ravel()
        if isinstance(picture, Cell):
            mask = (2 - picture.centres.ravel()) * (1 if mask is None else mask)
        slots = np.empty((_CHUNK_PIXELS // width + 1) * width + DIFFERENCE_COPIES, np.uint16)
        tallies = np.zeros((len(planes), len(DIRECTIONS), DIFFERENCE_COPIES, self.levels + 1), np.uint32)
        for plane, own in zip(planes, tallies, strict=True):
            tally_differences(plane.ravel(), mask, width, _UP_AND_ACROSS, slots, own)
        return tallies[..., :-1].sum(axis=2, dtype=np.uint32).reshape(-1, self.levels)


@cache
def _pair(offset: Point, levels: int) -> Stencil:
    return Stencil([{CENTRE: levels, offset: 1}])
