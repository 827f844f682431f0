"""Resizing that mixes nothing from outside a mask into it."""

import cv2
import numpy as np

from texbench.arrays import Array


def resized_planes(planes: Array, shape: tuple[int, int]) -> Array:
    if planes.shape[1:] == shape:
        return planes
    method = cv2.INTER_AREA if shape[0] < planes.shape[1] else cv2.INTER_LINEAR_EXACT
    return np.stack([cv2.resize(plane, shape[::-1], interpolation=method) for plane in planes])


def resized_mask(mask: Array, shape: tuple[int, int]) -> Array:
    """1 where `resized_planes` makes a pixel from pixels inside the mask alone.

    >>> resized_mask(np.array([[0, 1, 1, 1, 1, 1]] * 2, np.uint8), (1, 3)).tolist()
    [[0, 1, 1]]
    """
    if mask.shape == shape:
        return mask
    return cv2.transpose(_resized_rows(cv2.transpose(_resized_rows(mask, shape[0])), shape[1]))


def _resized_rows(mask: Array, count: int) -> Array:
    first, last = _source_rows(len(mask), count)
    inside = mask[first]
    for offset in range(1, (last - first).max() + 1):
        inside &= mask[np.minimum(first + offset, last)]
    return inside


def _source_rows(old: int, new: int) -> tuple[Array, Array]:
    """The first and last old row behind each new one: those it covers, or when enlarging the two beside its centre."""
    rows = np.arange(new)
    if new < old:
        return rows * old // new, ((rows + 1) * old - 1) // new
    centres, unit = (2 * rows + 1) * old - new, 2 * new
    return np.maximum(centres // unit, 0), np.minimum(-(-centres // unit), old - 1)
