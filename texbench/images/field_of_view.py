"""The field of view of a fundus camera, endoscope or ultrasound probe, and the surround around it."""

import cv2

from texbench.arrays import Array
from texbench.images.miniature import DARK, Miniature
from texbench.images.outlines import filled, grown, hull, largest_region, mirrored, shrunk
from texbench.images.plain_surround import plain_surround


def field_and_surround(planes: Array, mask: Array | None = None) -> tuple[Array, Array] | None:
    """Two masks of 0 and 1, a little apart; or None if there is no surround. No pixel outside `mask` has a say.

    >>> import numpy as np
    >>> planes = np.full((1, 12, 12), 30, np.uint8)
    >>> planes[:, 3:9] = 90
    >>> field, surround = field_and_surround(planes)
    >>> print(field[:, 0], surround[:, 0])
    [0 0 0 0 0 1 1 0 0 0 0 0] [1 0 0 0 0 0 0 0 0 0 0 1]
    """
    miniature = Miniature(planes, mask)
    shape = planes.shape[1:]
    region = _imaged_region(miniature) if miniature.usable else None
    if region is None or (regions := convex_regions(region, miniature, shape)) is None:
        return None
    field, surround = regions
    if miniature.masked:
        # Where the mask itself ends the region, there is no rim to stay away from.
        near_surround = grown(miniature.seen & (1 - hull(region)), miniature.rim)
        field = 1 - cv2.resize(near_surround, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    if (arc := _probe_arc(region, miniature)) is not None:
        field &= 1 - hull(grown(arc, miniature.rim), shape, miniature.step)
    return field, surround


def _imaged_region(miniature: Miniature) -> Array | None:
    """Every surround is painted black first, so that one rule draws the field whatever its colour was."""
    surround = plain_surround(miniature)
    brightness = miniature.brightness if surround is None else miniature.brightness * ~surround
    region = bright_region(brightness, miniature)
    if region is None:
        return None
    # A caption raises the level that counts as dark, so the region is found again without it.
    captions = (brightness > miniature.high_level(brightness)) & (grown(hull(region), 1) == 0)
    return bright_region(brightness * ~captions, miniature) if captions.any() else region


def bright_region(brightness: Array, miniature: Miniature) -> Array | None:
    """The largest bright region, if darkness lines enough of the edge. Captions fall away."""
    # Most patches leave here, and are spared the percentile.
    if not miniature.lines_the_edge(brightness <= int(DARK * brightness.max())):
        return None
    bright = brightness > int(DARK * miniature.high_level(brightness))
    return largest_region(bright, miniature.parts) if miniature.lines_the_edge(~bright) else None


def convex_regions(region: Array, miniature: Miniature, shape: tuple[int, ...]) -> tuple[Array, Array] | None:
    """What lies well inside and well outside a region's hull, at full size. So a dark lumen or macula stays in."""
    convex = hull(region)
    inner, outer = shrunk(convex, miniature.rim), grown(convex, miniature.rim)
    if not (miniature.leaves_a_surround(convex) and inner.any()):
        return None
    return hull(inner, shape, miniature.step), 1 - hull(outer, shape, miniature.step)


def _probe_arc(region: Array, miniature: Miniature) -> Array | None:
    """The surround that a fan's hull takes in: a bay in the middle of its top or bottom, the same left and right."""
    convex = hull(region)
    bays = convex & miniature.seen & (1 - filled(region))
    arc = largest_region((bays & mirrored(bays, convex)) > 0)
    if arc is None:
        return None
    left, _, width, _ = cv2.boundingRect(convex)
    return arc if arc[:, left + width // 2].sum() > miniature.rim else None
