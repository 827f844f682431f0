"""The compiled loops of region covariance.

As in `kernels`, an image is one long row. Here it is framed in zeros, so that no filter needs a rule for its edges.
Layer 0 is the mask, and the others are 0 outside it.
"""

from typing import Any

import numpy as np

from texbench.arrays import Array
from texbench.jit import float_helper, helper, kernel
from texbench.simd import WORKING_BYTES, lane_sum, lanes, load, mask_at_least, maximum, root, store, working_zeros

#: For each channel: level, gradient, Laplacian, its magnitude, anisotropy, and the gradient after a blur.
SIGNALS = 6
_LANES = WORKING_BYTES // 4
#: So many pixels' signals stay in the CPU's cache.
BATCH_PIXELS = 6 * _LANES
#: As far as the blur reaches. Two rows share the zeros between them.
_FRAME = 2
#: The vector that starts at item n has 0 in its last n lanes.
_ONES_THEN_ZEROS = np.repeat(np.array([1, 0], np.float32), _LANES)


def framed_length(height: int, width: int) -> int:
    return _place.py_func(height + _FRAME, 0, width) + 2 * _LANES  # type: ignore[attr-defined]


@helper
def _place(row: int, column: int, width: int) -> int:
    return (row + _FRAME) * (width + _FRAME) + column + _FRAME


@kernel
def lay_out(planes: Array, offsets: Array, mask: Array, layers: Array) -> None:
    """In opponent colours: the channels' mean; then half of what each further channel has over the mean before it.

    >>> layers, planes = np.zeros((4, framed_length(1, 1)), np.float32), np.uint8([10, 20, 60]).reshape(3, 1, 1)
    >>> lay_out(planes, np.zeros(3, np.float32), np.ones((1, 1), np.uint8), layers)
    >>> layers.sum(axis=1).tolist()
    [1.0, 30.0, 5.0, 22.5]
    """
    height, width = mask.shape
    for row in range(height):
        start = _place(row, 0, width)
        inside, mean = layers[0][start:], layers[1][start:]
        for column in range(width):
            inside[column] = mask[row, column]
            mean[column] = (planes[0, row, column] - offsets[0]) * inside[column]
        for channel in range(1, len(planes)):
            opponent, offset, count = layers[1 + channel][start:], offsets[channel], np.float32(channel + 1)
            for column in range(width):
                excess = (planes[channel, row, column] - offset) * inside[column] - mean[column]
                mean[column] += excess / count
                opponent[column] = excess * np.float32(0.5)


@kernel
def add_octaves(
    layers: Array,
    shape: tuple[int, int],
    boxes: Array,
    row_steps: Array,
    blurred: Array,
    signals: Array,
    products: Array,
) -> None:
    """By (octave, box), add up the products of two among 1 and the signals, in the upper triangle.

    A box is (top, left, height, width). `layers` is used up, and `blurred` has one layer more, for scratch.
    """
    height, width = shape
    for octave in range(len(products)):
        _blur(layers, height, width, blurred)
        for box in range(len(boxes)):
            top, left = boxes[box, 0], boxes[box, 1]
            rows = _in_octave(top, octave), _in_octave(top + boxes[box, 2], octave), row_steps[octave]
            columns = _in_octave(left, octave), _in_octave(left + boxes[box, 3], octave)
            _add_box(layers, blurred, width, rows, columns, signals, products[octave, box])
        _halve(blurred, height, width, layers)
        height, width = _in_octave(height, 1), _in_octave(width, 1)


@helper
def _in_octave(pixels: int, octave: int) -> int:
    return -(-pixels >> octave)


@helper
def _blur(layers: Array, height: int, width: int, blurred: Array) -> None:
    """Weighted means of the pixels inside the mask, so that its rim makes no edge."""
    first, stop, columns = _place(0, 0, width), _place(height, 0, width), blurred[len(layers)]
    like = working_zeros(layers)
    for layer in range(len(layers)):
        for at in range(first - _FRAME, stop, _LANES):
            store(columns, at, _binomial(layers[layer], at, width + _FRAME, like))
        for at in range(first, stop, _LANES):
            total = _binomial(columns, at, 1, like)
            store(blurred[layer], at, total / load(blurred[0], at, like) if layer else maximum(total, 1))


@helper
def _binomial(layer: Array, at: int, step: int, like: Any) -> Any:
    far = load(layer, at - 2 * step, like) + load(layer, at + 2 * step, like)
    near = load(layer, at - step, like) + load(layer, at + step, like)
    return far + near * 4 + load(layer, at, like) * 6


@helper
def _halve(blurred: Array, height: int, width: int, layers: Array) -> None:
    """Every other row and column of the mask, and of the blurred layers, take the place of the layers."""
    new_height, new_width, mask = _in_octave(height, 1), _in_octave(width, 1), blurred[len(layers)]
    for at in range(_place(height, 0, width)):
        mask[at] = layers[0, at]
    for layer in range(len(layers)):
        layers[layer, : _place(new_height + _FRAME, 0, new_width)] = 0
        for row in range(new_height):
            start, out = _place(2 * row, 0, width), layers[layer][_place(row, 0, new_width) :]
            inside, source = mask[start:], blurred[layer][start:] if layer else mask[start:]
            for column in range(new_width):
                out[column] = source[2 * column] * inside[2 * column]


@helper
def _add_box(
    layers: Array, blurred: Array, width: int, rows: Any, columns: Any, signals: Array, products: Array
) -> None:
    # Signals are computed in single precision, but multiplied in double: the smallest variances would drown in the
    # rounding of the largest.
    (top, bottom, row_step), (left, right) = rows, columns
    like, stride, filled = working_zeros(layers), width + _FRAME, 0
    for row in range(top + -top % row_step, bottom, row_step):
        for column in range(left, right, _LANES):
            at, weight = _place(row, column, width), load(_ONES_THEN_ZEROS, max(column + _LANES - right, 0), like)
            for near in (at - stride, at, at + stride):
                weight = weight * load(layers[0], near - 1, like) * load(layers[0], near, like)
                weight = weight * load(layers[0], near + 1, like)
            if not mask_at_least(weight, 1):
                continue
            store(signals[0], filled, weight)
            for layer in range(1, len(layers)):
                own = signals[1 + (layer - 1) * SIGNALS :]
                _store_signals(layers[layer], blurred[layer], at, stride, weight, own, filled)
            filled += _LANES
            if filled == signals.shape[1]:
                _add_batch(signals, filled, products)
                filled = 0
    _add_batch(signals, filled, products)


@helper
def _store_signals(plane: Array, blurred: Array, at: int, stride: int, weight: Any, signals: Array, place: int) -> None:
    level = load(plane, at, weight)
    falling = load(plane, at - stride - 1, weight) + load(plane, at + stride + 1, weight)
    rising = load(plane, at - stride + 1, weight) + load(plane, at + stride - 1, weight)
    across = load(plane, at - 1, weight) + load(plane, at + 1, weight)
    straight = across - load(plane, at - stride, weight) - load(plane, at + stride, weight)
    slanted = (falling - rising) * 0.5
    # The sum of the eigenvalues of Sobel's Hessian, its magnitude, and their difference.
    laplacian = ((falling + rising) * 0.5 - level * 2) * weight
    store(signals[0], place, level * weight)
    store(signals[1], place, _gradient(plane, at, stride, weight) * weight)
    store(signals[2], place, laplacian)
    store(signals[3], place, maximum(laplacian, laplacian * -1))
    store(signals[4], place, root(straight * straight + slanted * slanted) * weight)
    store(signals[5], place, _gradient(blurred, at, stride, weight) * weight)


@helper
def _gradient(plane: Array, at: int, stride: int, like: Any) -> Any:
    falling = load(plane, at + stride + 1, like) - load(plane, at - stride - 1, like)
    rising = load(plane, at - stride + 1, like) - load(plane, at + stride - 1, like)
    across = falling + rising + (load(plane, at + 1, like) - load(plane, at - 1, like)) * 2
    down = falling - rising + (load(plane, at + stride, like) - load(plane, at - stride, like)) * 2
    return root(across * across + down * down) * 0.125


@float_helper
def _add_batch(signals: Array, pixels: int, products: Array) -> None:
    # Three products at a time share their first factor's loads.
    zero = working_zeros(signals)
    for at in range(0, pixels, lanes(zero)):
        products[0, 0] += lane_sum(load(signals[0], at, zero))
    for other in range(1, len(signals), 3):
        for one in range(other + 3):
            first, second, third = zero, zero, zero
            for at in range(0, pixels, lanes(zero)):
                factor = load(signals[one], at, zero)
                first = first + factor * load(signals[other], at, zero)
                second = second + factor * load(signals[other + 1], at, zero)
                third = third + factor * load(signals[other + 2], at, zero)
            products[one, other] += lane_sum(first)
            products[one, other + 1] += lane_sum(second)
            products[one, other + 2] += lane_sum(third)
