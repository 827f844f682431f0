"""An image's noise level: the standard deviation of the image minus its Gaussian blur."""

import math

import numpy as np

from texbench.arrays import Array
from texbench.jit import helper, kernel
from texbench.operators.stencils import square_interior

BLUR_DEVIATION = 2
BLUR_REACH = 4 * BLUR_DEVIATION
_BELL = [math.exp(-(step**2) / (2 * BLUR_DEVIATION**2)) for step in range(BLUR_REACH + 1)]
_WEIGHTS = tuple(np.float32(height / (2 * sum(_BELL) - 1)) for height in _BELL)


def noise_level(plane: Array, mask: Array | None) -> float:
    """Measured at the pixels whose blur stays inside the image and the mask; 0 if there are none."""
    height, width = plane.shape
    if min(height, width) <= 2 * BLUR_REACH:
        return 0.0
    valid = np.ones((1, width), np.uint8) if mask is None else square_interior(mask, BLUR_REACH)
    sums = np.zeros((2, width - 2 * BLUR_REACH))
    _residual_sums(plane.ravel(), valid, np.empty((2, width), np.float32), sums)
    pixels = (height - 2 * BLUR_REACH) * sums.shape[1] if mask is None else int(np.count_nonzero(valid))
    total, squares = map(math.fsum, sums.tolist())
    return math.sqrt(max(squares / pixels - (total / pixels) ** 2, 0)) if pixels else 0.0


@helper
def _blur(source: Array, step: int, out: Array) -> None:
    """out[i] = the Gaussian mean of source[i], source[i + step], ... source[i + 2 * BLUR_REACH * step]."""
    for i in range(len(out)):
        middle = i + BLUR_REACH * step
        total = _WEIGHTS[0] * np.float32(source[np.uint64(middle)])
        for tap in range(1, BLUR_REACH + 1):
            pair = source[np.uint64(middle - tap * step)] + source[np.uint64(middle + tap * step)]
            total += _WEIGHTS[tap] * np.float32(pair)
        out[i] = total


@kernel
def _residual_sums(plane: Array, valid: Array, scratch: Array, sums: Array) -> None:
    # Each column keeps its own sums, so the loops vectorise without reordering any addition,
    # and every machine gets the same bits.
    width = valid.shape[1]
    totals, squares = sums[0], sums[1]
    columns, blurred = scratch[0], scratch[1][: len(totals)]
    for row in range(BLUR_REACH, len(plane) // width - BLUR_REACH):
        _blur(plane[(row - BLUR_REACH) * width :], width, columns)
        _blur(columns, 1, blurred)
        values, counted = plane[row * width + BLUR_REACH :], valid[row % len(valid)][BLUR_REACH:]
        for i in range(len(totals)):
            residual = np.float64((np.float32(values[i]) - blurred[i]) * np.float32(counted[i]))
            totals[i] += residual
            squares[i] += residual * residual
