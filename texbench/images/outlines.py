"""The geometry of regions, which are masks of 0 and 1."""

from collections.abc import Sequence

import cv2
import numpy as np

from texbench.arrays import Array

_SPECK = np.ones((3, 3), np.uint8)


def largest_region(pixels: Array, parts: Array | None = None) -> Array | None:
    """The largest connected region of true pixels, or one in each numbered part. Specks and thin lines do not count."""
    solid = cv2.morphologyEx(pixels.view(np.uint8), cv2.MORPH_OPEN, _SPECK)
    count, regions, statistics, _ = cv2.connectedComponentsWithStats(solid, connectivity=4)
    if count < 2:
        return None
    largest_first = 1 + np.argsort(-statistics[1:, cv2.CC_STAT_AREA], kind="stable")
    if parts is None:
        return (regions == largest_first[0]).view(np.uint8)
    part_of_region = np.zeros(count, int)
    part_of_region[regions.astype(int)] = parts
    _, firsts = np.unique(part_of_region[largest_first], return_index=True)
    return np.isin(regions, largest_first[firsts]).view(np.uint8)


def outline(region: Array) -> Array:
    """The (column, row) of each pixel on a region's outer edge, in order."""
    return np.concatenate(_contours(region)).reshape(-1, 2)


def _contours(region: Array) -> Sequence[Array]:
    return cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]


def filled(region: Array) -> Array:
    """A region with its holes."""
    return cv2.fillPoly(np.zeros_like(region), _contours(region), (1,))


def hull(region: Array, shape: tuple[int, ...] | None = None, step: int = 1) -> Array:
    """The convex hull of a region, drawn `step` times as large."""
    shape = shape or region.shape
    corners = cv2.convexHull(outline(region)).reshape(-1, 2)
    at_far_edge = corners == np.array(region.shape[::-1]) - 1
    scaled = np.where(at_far_edge, np.array(shape[::-1]) - 1, corners * step + (corners > 0) * (step // 2))
    return cv2.fillConvexPoly(np.zeros(shape, np.uint8), scaled.astype(np.int32), (1,))


def mirrored(region: Array, within: Array) -> Array:
    """A region with left and right exchanged, about the middle of another that holds it."""
    left, _, width, _ = cv2.boundingRect(within)
    mirror = np.zeros_like(region)
    mirror[:, left : left + width] = region[:, left : left + width][:, ::-1]
    return mirror


def grown(region: Array, reach: int) -> Array:
    return cv2.dilate(region, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2))


def shrunk(region: Array, reach: int) -> Array:
    """The image's own edge takes nothing away."""
    return 1 - grown(1 - region, reach)
