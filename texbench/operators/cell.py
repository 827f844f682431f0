"""Counting one cell of a picture, such that the counts of cells that tile it add up to its own."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from texbench.images.picture import Picture
from texbench.images.regions import Box

Constant = TypeVar("Constant")


class Cell(Picture):
    """A box with the margin that its codes read. Only the codes that are centred in the box count.

    The cells of a picture share `constants`, which the first to be counted fills in. That one must be the whole.
    """

    def __init__(self, whole: Picture, box: Box, margin: int, constants: dict[Hashable, Any]) -> None:
        above, left = min(margin, box.top), min(margin, box.left)
        part = whole.cut(Box(box.top - above, box.left - left, above + box.height + margin, left + box.width + margin))
        super().__init__(part.planes, part.mask, part.scale)
        self.constants, self.first_row = constants, box.top - above
        self.centres = np.zeros(self.shape, np.uint8)
        self.centres[Box(above, left, box.height, box.width).slices] = 1


def of_whole_image(picture: Picture, key: Hashable, measure: Callable[[], Constant]) -> Constant:
    """A constant such as a threshold, which a cell takes from the picture that it is part of."""
    if not isinstance(picture, Cell):
        return measure()
    if key not in picture.constants:
        picture.constants[key] = measure()
    return picture.constants[key]
