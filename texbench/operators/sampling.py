"""Operators that can leave out rows of a large image. Adjacent rows say much the same, so little is lost."""

from typing import Any, Self

import numpy as np
from pydantic import Field

from texbench.arrays import Array
from texbench.images.picture import Picture
from texbench.operators.base import Operator
from texbench.operators.cell import Cell, of_whole_image
from texbench.operators.training import Training

#: Odd, so that the rows fall evenly on a video's two fields and on a JPEG's blocks. A longer step costs accuracy.
_ROW_STEP = 3


class SampledOperator(Operator):
    enough_pixels: int | None = Field(
        None, ge=1, description="Take only every third row, where that leaves so many pixels. Default: every row."
    )

    def suited(self, training: Training) -> Self:
        """Where no image is large enough, the methods section need not speak of it."""
        operator, sizes = super().suited(training), [image["gray"].pixels for image in training.images]
        if sizes and self.row_step(max(sizes)) == 1:
            return operator.model_copy(update={"enough_pixels": None})
        return operator

    def details(self) -> dict[str, Any]:
        details = super().details()
        if enough := details.pop("enough_pixels", None):
            details["every third row"] = f"from {_ROW_STEP * enough:,} pixels on"
        return details

    def seconds(self, pixels: int) -> float:
        # Every row is still filtered.
        return super().seconds(pixels if self.row_step(pixels) == 1 else pixels // 2)

    def row_step(self, pixels: int) -> int:
        return _ROW_STEP if self.enough_pixels and pixels >= _ROW_STEP * self.enough_pixels else 1

    def sampled_rows(self, picture: Picture) -> slice:
        """A cell takes the same rows as the picture that it is part of."""
        if self.enough_pixels is None:
            return slice(0, None, 1)
        step = of_whole_image(picture, "row step", lambda: self.row_step(picture.area))
        return slice(-picture.first_row % step if isinstance(picture, Cell) else 0, None, step)


def thinned(mask: Array, rows: slice) -> Array:
    """With 0 in all other rows."""
    if rows.step == 1:
        return mask
    kept = np.zeros_like(mask)
    kept[rows] = mask[rows]
    return kept
