"""The compiled loops of region covariance. As in `kernels`, an image is one long row."""

from typing import Any

from texbench.arrays import Array
from texbench.jit import float_helper, helper, kernel
from texbench.simd import lane_sum, lanes, load, mask_at_least, maximum, root, store, working_zeros

#: For each channel: level, gradient, Laplacian, its magnitude, anisotropy, and the gradient after a blur.
SIGNALS = 6
#: Room for the last vector to pass the end of a plane.
PADDING = 32
#: So many pixels' signals stay in the CPU's cache.
BATCH_PIXELS = 6 * PADDING


@kernel
def add_products(
    planes: Array, blurred: Array, counted: Array, width: int, first: int, signals: Array, products: Array
) -> None:
    """Add up the products of two among 1 and the signals, in the upper triangle, over the pixels that are counted.

    `counted` starts at pixel `first`. It is 0 on the image's rim, and ends in padding. Signals are computed in single
    precision, but multiplied in double: the smallest variances would drown in the rounding of the largest.
    """
    like, filled = working_zeros(planes), 0
    for at in range(0, len(counted) - PADDING, lanes(like)):
        weight = load(counted, at, like)
        if not mask_at_least(weight, 1):
            continue
        store(signals[0], filled, weight)
        for channel in range(len(planes)):
            own = signals[1 + channel * SIGNALS :]
            _store_signals(planes[channel], blurred[channel], first + at, width, weight, own, filled)
        filled += lanes(like)
        if filled == signals.shape[1]:
            _add_batch(signals, filled, products)
            filled = 0
    _add_batch(signals, filled, products)


@helper
def _store_signals(plane: Array, blurred: Array, at: int, width: int, weight: Any, signals: Array, place: int) -> None:
    level = load(plane, at, weight)
    falling = load(plane, at - width - 1, weight) + load(plane, at + width + 1, weight)
    rising = load(plane, at - width + 1, weight) + load(plane, at + width - 1, weight)
    across = load(plane, at - 1, weight) + load(plane, at + 1, weight)
    straight = across - load(plane, at - width, weight) - load(plane, at + width, weight)
    slanted = (falling - rising) * 0.5
    # The sum of the eigenvalues of Sobel's Hessian, its magnitude, and their difference.
    laplacian = ((falling + rising) * 0.5 - level * 2) * weight
    store(signals[0], place, level * weight)
    store(signals[1], place, _gradient(plane, at, width, weight) * weight)
    store(signals[2], place, laplacian)
    store(signals[3], place, maximum(laplacian, laplacian * -1))
    store(signals[4], place, root(straight * straight + slanted * slanted) * weight)
    store(signals[5], place, _gradient(blurred, at, width, weight) * weight)


@helper
def _gradient(plane: Array, at: int, width: int, like: Any) -> Any:
    falling = load(plane, at + width + 1, like) - load(plane, at - width - 1, like)
    rising = load(plane, at - width + 1, like) - load(plane, at + width - 1, like)
    across = falling + rising + (load(plane, at + 1, like) - load(plane, at - 1, like)) * 2
    down = falling - rising + (load(plane, at + width, like) - load(plane, at - width, like)) * 2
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
