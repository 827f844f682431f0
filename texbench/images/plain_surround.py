"""A surround that is not black: it is told from tissue by its one colour, its sharp rim and its shape."""

import cv2
import numpy as np

from texbench.arrays import Array
from texbench.images.miniature import DARK, Miniature
from texbench.images.outlines import filled, grown, hull, largest_region, mirrored, shrunk

#: How far noise reaches, in standard deviations.
_NOISE_REACH = 4
#: A surround's noise, and the differences between its corners, are at most this share of the highest level.
_EVEN = 0.06
#: The field, just inside its rim, is this many times as far from the surround's colour as the surround itself is.
_LEAST_STEP = 3.5
#: A field fills at least this much of its hull, and of the image.
_SOLID, _SMALLEST = 0.8, 0.03
#: In a light surround, this much of it matches its mirror image; or, under a mask, it fills this much of its hull.
_SYMMETRIC, _SMOOTH = 0.95, 0.98
_DIAGONALS = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])


def plain_surround(miniature: Miniature) -> Array | None:
    """True at the pixels of the surround; None if there is none, or if it is dark as it stands."""
    for colour, noise in _corner_colours(miniature):
        tolerance = _NOISE_REACH * noise
        if _is_dark(colour.max() + tolerance, miniature):
            return None
        distance = _distance(miniature.planes, colour) * miniature.seen
        field = _unlike(distance, tolerance, miniature)
        if field is None or not _stands_out(field, distance, miniature):
            continue
        if colour.max() <= _quantile(miniature.brightness[field > 0], 0.5) or _is_aperture(field, miniature):
            return field == 0
    return None


def _corner_colours(miniature: Miniature) -> list[tuple[Array, float]]:
    """Each colour that a surround could have, and the standard deviation of its noise.

    A surround fills at least three corners of an image, but a mask may show only one of them.
    """
    edge = miniature.edge
    corners = (_DIAGONALS @ np.divmod(edge, miniature.seen.shape[1])).argmax(axis=1)
    arm = max(len(edge) // 60, 2)
    around = edge.take(corners[:, None] + np.arange(-arm, arm + 1), mode="wrap")
    pixels = miniature.planes.reshape(len(miniature.planes), -1)[:, around].astype(np.int32)
    limit = _EVEN * miniature.brightness.max()
    groups = [pixels[:, corner] for corner in range(4)]
    if not miniature.masked:
        colours = _quantile(pixels, 0.5)
        alike = np.abs(colours.T - _quantile(colours, 0.5)).max(axis=1) <= limit
        groups = [pixels[:, alike].reshape(len(pixels), -1)] if alike.sum() >= 3 else []
    return [(colour, noise) for colour, noise in map(_colour_and_noise, groups) if noise <= limit]


def _colour_and_noise(pixels: Array) -> tuple[Array, float]:
    colour = _quantile(pixels, 0.5)
    # Two thirds of normal noise lie within one standard deviation, and a caption lies in the other third.
    return colour, float(_quantile(np.abs(pixels - colour[:, None]), 2 / 3).max())


def _is_dark(level: float, miniature: Miniature) -> bool:
    """Whether a level counts as dark. Beside a very small field nothing does, as the surround sets the measure."""
    high = miniature.high_level(miniature.brightness)
    return bool(level < DARK * high and high > DARK * miniature.brightness.max())


def _distance(planes: Array, colour: Array) -> Array:
    """How far each pixel is from a colour, in the channel where it is farthest."""
    return np.maximum.reduce(
        [cv2.absdiff(plane, np.full_like(plane, level)) for plane, level in zip(planes, colour, strict=True)]
    ).reshape(planes.shape[1:])


def _unlike(distance: Array, tolerance: float, miniature: Miniature) -> Array | None:
    """The largest region that is not of the surround's colour."""
    region = largest_region(distance > tolerance, miniature.parts)
    if region is None:
        return None
    region = filled(region)
    # Where the rim is clean, tissue of nearly the surround's colour stays in. Ringing or glare needs more room.
    blurred = DARK * _quantile(distance[region > 0], 0.9)
    rim = distance[region > shrunk(region, 1)]
    if blurred <= tolerance or (len(rim) and _quantile(rim, 0.1) > blurred):
        return region
    region = largest_region(distance > blurred, miniature.parts)
    return None if region is None else filled(region)


def _stands_out(field: Array, distance: Array, miniature: Miniature) -> bool:
    """Whether a solid, central field ends in a step to an even surround. Shadows fade, and tissue is uneven."""
    convex = hull(field)
    if np.count_nonzero(field) < max(_SOLID * np.count_nonzero(convex & miniature.seen), _SMALLEST * miniature.area):
        return False
    if not (miniature.masked or convex[len(convex) // 2, convex.shape[1] // 2]):
        return False
    outside = miniature.seen > convex
    rim = distance[(field & grown(outside.view(np.uint8), miniature.rim)) > 0]
    if not len(rim):
        return False
    unevenness, contrast = max(int(_quantile(distance[outside], 0.75)), 1), _quantile(distance[field > 0], 0.5)
    return bool(_quantile(rim, 0.5) >= max(_LEAST_STEP * unevenness, contrast / 3))


def _is_aperture(field: Array, miniature: Miniature) -> bool:
    """Whether optics or padding could have cut this shape. The glass around tissue on a slide is light and even too."""
    if miniature.masked:
        # A mask hides the symmetry, and leaves only the smooth outline.
        return bool(np.count_nonzero(field) >= _SMOOTH * np.count_nonzero(hull(field) & miniature.seen))
    symmetric = np.count_nonzero(field & mirrored(field, field)) >= _SYMMETRIC * np.count_nonzero(field)
    return bool(symmetric and not field[[0, 0, -1, -1], [0, -1, 0, -1]].any())


def _quantile(values: Array, share: float) -> Array:
    """Along the last axis, in a fraction of the time that np.quantile takes on so few values."""
    return np.sort(values)[..., int(share * values.shape[-1])]
