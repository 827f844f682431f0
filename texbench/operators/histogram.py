"""Histograms of the colours, or of the grey levels, themselves."""

from collections.abc import Iterable
from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from texbench.arrays import Array
from texbench.images.picture import COLOURS, Picture
from texbench.operators.ranged import RangedOperator
from texbench.operators.sampling import SampledOperator

_HSV = ("hue", "saturation", "value")


class Histogram(RangedOperator, SampledOperator):
    """A block for each channel; and with red, green and blue, one each for hue, saturation and value."""

    type: Literal["histogram"] = "histogram"
    bins: int = Field(32, ge=2, le=256)
    long_name = "colours or grey levels"
    nanoseconds = 2

    def blocks(self) -> dict[str, int]:
        return dict.fromkeys([*self.channels, *(_HSV if self._in_colour else ())], self.bins)

    def count(self, picture: Picture) -> Iterable[Array]:
        rows = self.sampled_rows(picture)
        planes = dict(zip(self.channels, self.quantised(picture, 256)[:, rows], strict=True))
        mask = None if picture.mask is None else picture.mask[rows]
        if rows.start >= picture.shape[0]:
            # A cell can lie between two of the rows, and OpenCV refuses an empty image.
            return [np.zeros(sum(self.blocks().values()), np.uint32)]
        images = [(plane, 0) for plane in planes.values()]
        if self._in_colour:
            hsv = cv2.cvtColor(cv2.merge([planes[colour] for colour in COLOURS]), cv2.COLOR_RGB2HSV_FULL)
            images += [(hsv, channel) for channel in range(len(_HSV))]
        return [cv2.calcHist([image], [at], mask, [self.bins], [0, 256]).astype(np.uint32) for image, at in images]

    @property
    def _in_colour(self) -> bool:
        return set(COLOURS) <= set(self.channels)
