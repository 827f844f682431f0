"""The bright field of view of a fundus or endoscope image, and the dark surround around it."""

import cv2
import numpy as np

from texbench.arrays import Array

_WORKING_SIDE = 256
#: How far both regions stay from the rim, where the optics blur one into the other; of the shorter side.
_RIM = 0.02
#: A surround is at most this bright, next to the field, and covers this much of the image and of its edge.
_DARK, _LEAST_AREA, _LEAST_EDGE = 0.12, 0.03, 0.25


def field_and_surround(planes: Array) -> tuple[Array, Array] | None:
    """Two masks of 0 and 1, a little apart; or None if the image has no dark surround."""
    height, width = planes.shape[1:]
    step = -(-max(height, width) // _WORKING_SIDE)
    brightness = planes[:, step // 2 :: step, step // 2 :: step].max(axis=0)
    if min(brightness.shape) < 8:
        return None
    edge = np.concatenate([brightness[0], brightness[-1], brightness[1:-1, 0], brightness[1:-1, -1]])
    # Most patches leave here, and are spared the percentile.
    if (edge <= _DARK * brightness.max()).mean() < _LEAST_EDGE:
        return None
    dark = _DARK * np.percentile(brightness, 90, method="lower")
    bright = brightness > dark
    if not bright.any() or (edge <= dark).mean() < _LEAST_EDGE:
        return None
    # The largest bright region, made convex: captions fall away, and a dark lumen or macula stays in.
    solid = cv2.morphologyEx(bright.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    count, regions, statistics, _ = cv2.connectedComponentsWithStats(solid, connectivity=4)
    if count < 2:
        return None
    field = _hull(regions == 1 + statistics[1:, cv2.CC_STAT_AREA].argmax(), brightness.shape, 1)
    if 1 - field.mean() < _LEAST_AREA:
        return None
    reach = max(round(_RIM * min(brightness.shape)), 2)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2)
    inner, outer = cv2.erode(field, disc), cv2.dilate(field, disc)
    if not inner.any():
        return None
    return _hull(inner, (height, width), step), 1 - _hull(outer, (height, width), step)


def _hull(region: Array, shape: tuple[int, ...], step: int) -> Array:
    """The convex hull of a region, drawn `step` times as large."""
    contours, _ = cv2.findContours(region.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    corners = cv2.convexHull(np.concatenate(contours)).reshape(-1, 2)
    at_far_edge = corners == np.array(region.shape[::-1]) - 1
    scaled = np.where(at_far_edge, np.array(shape[::-1]) - 1, corners * step + (corners > 0) * (step // 2))
    return cv2.fillConvexPoly(np.zeros(shape, np.uint8), scaled.astype(np.int32), (1,))
