"""From decoded pixels to what operators see."""

from dataclasses import dataclass

import cv2
import numpy as np

from texbench.errors import UserError
from texbench.images.decoded import Decoded, check_extent
from texbench.images.field_of_view import field_and_surround
from texbench.images.info import ImageInfo, describe
from texbench.images.picture import Picture


@dataclass(frozen=True)
class Preparation:
    resize: int | None = None
    fov: bool = False
    #: Models of format 1 hold counts that were taken under the first rules for masks, and must go on using them.
    first_rules: bool = False

    def apply(self, decoded: Decoded, name: str) -> tuple[Picture, ImageInfo]:
        original = Picture.of(decoded.pixels, decoded.mask)
        picture = self._resized(original, name)
        field, background = field_and_surround(picture.planes) or (None, None)
        if self.fov and field is not None:
            picture = Picture(picture.planes, field if picture.mask is None else field & picture.mask)
        if decoded.mask is not None:
            assert picture.mask is not None
            if not picture.mask.any():
                raise UserError(f"{name}: no pixel is inside its mask. Draw the mask again, or remove the row.")
            background = None if picture.mask.all() else 1 - picture.mask
        picture.background = background
        return picture, describe(decoded.header, original, picture, field is not None)

    def _resized(self, picture: Picture, name: str) -> Picture:
        side = min(picture.shape)
        if self.resize in (None, side):
            return picture
        assert self.resize
        height, width = (round(extent * self.resize / side) for extent in picture.shape)
        check_extent(f"{name}, resized", width, height)
        method = cv2.INTER_AREA if self.resize < side else cv2.INTER_LINEAR_EXACT
        planes = np.stack([cv2.resize(plane, (width, height), interpolation=method) for plane in picture.planes])
        if picture.mask is None:
            return Picture(planes)
        return Picture(planes, cv2.resize(picture.mask, (width, height), interpolation=cv2.INTER_NEAREST_EXACT))
