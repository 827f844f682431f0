"""Masks as models of format 1 know them: resized to the nearest pixel, with only a dark surround found afterwards."""

import cv2

from texbench.arrays import Array
from texbench.images.field_of_view import bright_region, convex_regions
from texbench.images.miniature import Miniature


def first_regions(planes: Array, mask: Array | None, fov: bool) -> tuple[Array | None, Array | None]:
    """The mask in force and the surround, from resized planes and the mask as it was drawn."""
    if mask is not None:
        mask = cv2.resize(mask, planes.shape[:0:-1], interpolation=cv2.INTER_NEAREST_EXACT)
    miniature = Miniature(planes)
    region = bright_region(miniature.brightness, miniature) if miniature.usable else None
    if region is None or (regions := convex_regions(region, miniature, planes.shape[1:])) is None:
        return mask, None
    field, surround = regions
    if fov:
        mask = field if mask is None else field & mask
    return mask, surround
