"""Operators that can leave out rows of a large image. Next rows say much the same, so little is lost."""

import numpy as np
from pydantic import Field

from texbench.arrays import Array
from texbench.operators.base import Operator

#: Odd, so that the rows fall evenly on a video's two fields, and on the 8 rows of a JPEG's blocks.
_ROW_STEPS = (7, 5, 3)


class SampledOperator(Operator):
    enough_pixels: int | None = Field(
        None, ge=1, description="Take only every 3rd, 5th or 7th row, where that leaves so many pixels. Default: all."
    )

    def row_step(self, pixels: int) -> int:
        """
        >>> [SampledOperator(enough_pixels=100).row_step(pixels) for pixels in (299, 300, 600, 9000)]
        [1, 3, 5, 7]
        """
        return next((step for step in _ROW_STEPS if self.enough_pixels and pixels >= step * self.enough_pixels), 1)


def thinned(mask: Array, step: int, first_row: int = 0) -> Array:
    """Only the rows whose number is a multiple of `step`, where the mask's top row has the number `first_row`.

    >>> thinned(np.ones((5, 1), np.uint8), 3, first_row=2).ravel().tolist()
    [0, 1, 0, 0, 1]
    """
    if step == 1:
        return mask
    kept, rows = np.zeros_like(mask), slice(-first_row % step, None, step)
    kept[rows] = mask[rows]
    return kept
