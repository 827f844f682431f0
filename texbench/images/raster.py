"""What an image file holds, before it is taken for a picture or for a mask."""

from dataclasses import dataclass

import cv2
import numpy as np

from texbench.arrays import Array

UPRIGHT = 1
#: For each EXIF orientation: whether rows and columns swap, and then the axis that OpenCV flips about.
_TURNS = {2: (False, 1), 3: (False, -1), 4: (False, 0), 5: (True, None), 6: (True, 1), 7: (True, -1), 8: (True, 0)}


@dataclass(frozen=True)
class Raster:
    format: str
    #: Grey (rows, columns) or RGB (rows, columns, 3), as a viewer shows them, but not yet turned.
    shown: Array
    orientation: int = UPRIGHT
    alpha: Array | None = None
    #: The stored numbers, where a palette or an inverted scale shows them as something else.
    numbers: Array | None = None
    #: Whether those numbers are what the file's author meant, and the colours only a way to display them.
    numbers_meant: bool = False
    lossy: bool = False


def turned(pixels: Array, orientation: int) -> Array:
    """As an EXIF orientation says.

    >>> turned(np.array([[1, 2]], np.uint8), 8).tolist()
    [[2], [1]]
    """
    swap, axis = _TURNS.get(orientation, (False, None))
    pixels = np.ascontiguousarray(pixels)
    if swap:
        pixels = cv2.transpose(pixels)
    return pixels if axis is None else cv2.flip(pixels, axis)
