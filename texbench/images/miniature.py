"""A few of an image's pixels, on which its field of view is looked for."""

from functools import cached_property

import cv2
import numpy as np

from texbench.arrays import Array
from texbench.images.outlines import outline

_LONGEST_SIDE = 256
#: Where the optics blur the field into its surround; of the shorter side.
_RIM = 0.02
#: A surround covers at least this much of what is seen, and of its edge.
_LEAST_AREA, _LEAST_EDGE = 0.03, 0.25
#: A pixel is dark at up to this share of the level that a tenth of all pixels pass.
DARK = 0.12


class Miniature:
    """Every `step`th pixel, with no averaging. Those outside the mask are not seen, and read as 0."""

    def __init__(self, planes: Array, mask: Array | None = None) -> None:
        self.step = -(-max(planes.shape[1:]) // _LONGEST_SIDE)
        taken = slice(self.step // 2, None, self.step)
        self.planes = np.ascontiguousarray(planes[:, taken, taken])
        self.seen: Array = np.ones(self.planes.shape[1:], np.uint8)
        if mask is not None:
            self.seen = np.ascontiguousarray(mask[taken, taken])
            self.planes = self.planes * self.seen
        self.brightness = self.planes.max(axis=0)
        self.area = int(np.count_nonzero(self.seen))
        self.masked = self.area < self.seen.size
        #: A number for each separate part of the mask.
        self.parts = cv2.connectedComponents(self.seen)[1] if self.masked else None
        self.usable = min(self.seen.shape) >= 8 and self.area >= 64
        self.rim = max(round(_RIM * min(self.seen.shape)), 2)

    @cached_property
    def edge(self) -> Array:
        """The flat index of each pixel on the edge of what is seen, in order."""
        columns, rows = outline(self.seen).T
        return rows * self.seen.shape[1] + columns

    def lines_the_edge(self, pixels: Array) -> bool:
        return bool(np.count_nonzero(pixels.take(self.edge)) >= _LEAST_EDGE * len(self.edge))

    def leaves_a_surround(self, field: Array) -> bool:
        return bool(np.count_nonzero(self.seen > field) >= _LEAST_AREA * self.area)

    def high_level(self, values: Array) -> int:
        """The 90th percentile, of values that are 0 where nothing is seen."""
        rank = values.size - self.area + int(0.9 * (self.area - 1))
        return int(np.searchsorted(np.bincount(values.ravel()).cumsum(), rank, side="right"))
