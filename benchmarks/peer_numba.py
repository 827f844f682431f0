"""Local patterns as a careful user would write them in Numba: plain loops over rows, which the compiler vectorises."""

from functools import cache

import numba
import numpy as np

Array = np.ndarray
compiled = numba.njit(cache=True, nogil=True, fastmath=True)


@cache
def _circle(radius: float) -> tuple[Array, Array]:
    """Each neighbour's top left pixel, counted from the corner of the margin, and its way on to the next ones."""
    angles, margin = np.arange(8) * np.pi / 4, np.ceil(radius)
    points = np.round(margin + radius * np.c_[-np.sin(angles), np.cos(angles)], 9)
    corners = np.minimum(np.floor(points), 2 * margin - 1)
    return corners.astype(int), (points - corners).astype(np.float32)


@compiled
def _circle_codes(plane: Array, margin: int, corners: Array, fractions: Array, limit: float, ternary: bool) -> Array:
    codes = np.zeros((1 + ternary, len(plane) - 2 * margin, plane.shape[1] - 2 * margin), np.uint8)
    for row in range(codes.shape[1]):
        centre, above, below = plane[row + margin, margin:], codes[0, row], codes[-1, row]
        for bit in range(8):
            (top, left), (down, across) = corners[bit], fractions[bit]
            upper, lower = plane[row + top, left:], plane[row + top + 1, left:]
            for column in range(len(above)):
                high = upper[column] + across * (upper[column + 1] - upper[column])
                low = lower[column] + across * (lower[column + 1] - lower[column])
                difference = high + down * (low - high) - centre[column]
                above[column] |= np.uint8(1 << bit) if difference >= limit else np.uint8(0)
                if ternary:
                    below[column] |= np.uint8(1 << bit) if difference <= -limit else np.uint8(0)
    return codes


def circle_codes(plane: Array, radius: float, threshold: float | None = None) -> list[Array]:
    """Binary codes; or with a threshold, the two halves of ternary ones."""
    plane, margin, limit = np.ascontiguousarray(plane), int(np.ceil(radius)), np.float32(threshold or 0)
    return list(_circle_codes(plane, margin, *_circle(radius), limit, threshold is not None))


@compiled
def square_codes(plane: Array) -> Array:
    codes = np.empty((len(plane) - 2, plane.shape[1] - 2), np.uint8)
    for row in range(len(codes)):
        top, middle, bottom, out = plane[row], plane[row + 1], plane[row + 2], codes[row]
        for left in range(len(out)):
            centre = middle[left + 1]
            out[left] = (
                (middle[left + 2] >= centre)
                | (top[left + 2] >= centre) << 1
                | (top[left + 1] >= centre) << 2
                | (top[left] >= centre) << 3
                | (middle[left] >= centre) << 4
                | (bottom[left] >= centre) << 5
                | (bottom[left + 1] >= centre) << 6
                | (bottom[left + 2] >= centre) << 7
            )
    return codes
