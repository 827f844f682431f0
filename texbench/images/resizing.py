"""Resizing that mixes nothing from outside a mask into it."""

import cv2
import numpy as np

from texbench.arrays import Array
from texbench.jit import kernel


def resized_planes(planes: Array, shape: tuple[int, int]) -> Array:
    if planes.shape[1:] == shape:
        return planes
    height, width = planes.shape[1:]
    if shape[0] < height and (height % shape[0] or width % shape[1]):
        return _averaged(planes, shape)
    method = cv2.INTER_AREA if shape[0] < height else cv2.INTER_LINEAR_EXACT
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


def _averaged(planes: Array, shape: tuple[int, int]) -> Array:
    """The levels of OpenCV's INTER_AREA, which is slower than decoding a JPEG unless the ratio is a whole number."""
    rows, columns = _area_weights(planes.shape[1], shape[0]), _area_weights(planes.shape[2], shape[1])
    averaged, line = np.empty((len(planes), *shape[::-1]), planes.dtype), np.empty(planes.shape[1], np.float32)
    by_tap, totals = (rows[0].T.copy(), rows[1].T.copy()), np.empty(shape[0], np.float32)
    for plane, out in zip(planes, averaged, strict=True):
        _average(cv2.transpose(plane), *columns, *by_tap, line, totals, out)
    return np.stack([cv2.transpose(plane) for plane in averaged])


def _area_weights(old: int, new: int) -> tuple[Array, Array]:
    """For each new row, the old rows that it covers and its share of each. As in OpenCV, slivers count for nothing."""
    scale = 1 / (new / old)
    starts = np.arange(new)[:, None] * scale
    sources = starts.astype(np.int64) + np.arange(int(scale) + 2)
    overlaps = np.minimum(sources + 1, np.minimum(starts + scale, old)) - np.maximum(sources, starts)
    shares = np.where(overlaps > 1e-3, overlaps / np.minimum(scale, old - starts), 0)
    return np.minimum(sources, old - 1).astype(np.uint32), shares.astype(np.float32)


@kernel
def _average(
    plane: Array,
    rows: Array,
    row_shares: Array,
    columns: Array,
    column_shares: Array,
    line: Array,
    totals: Array,
    out: Array,
) -> None:
    # Whole rows are added first, which vectorises. The plane comes transposed, so the sums round as OpenCV's do.
    for row in range(len(rows)):
        source, share = plane[rows[row, 0]], row_shares[row, 0]
        for i in range(len(line)):
            line[i] = share * np.float32(source[i])
        for tap in range(1, rows.shape[1]):
            source, share = plane[rows[row, tap]], row_shares[row, tap]
            for i in range(len(line) if share else 0):
                line[i] += share * np.float32(source[i])
        totals[:] = 0
        for tap in range(len(columns)):
            sources, shares = columns[tap], column_shares[tap]
            for column in range(len(totals)):
                totals[column] += shares[column] * line[sources[column]]
        for column in range(len(totals)):
            out[row, column] = np.rint(totals[column])
