"""Region covariance, after Tuzel, Porikli and Meer, in each octave of a pyramid and in Arsigny's log-Euclidean form."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, Self

import cv2
import numpy as np
from pydantic import Field

from texbench.arrays import Array
from texbench.images.picture import Picture
from texbench.images.regions import Box
from texbench.jit import float_helper, float_kernel
from texbench.operators.ranged import RangedOperator
from texbench.operators.training import Training

#: For each channel: level, gradient, Laplacian, its magnitude, anisotropy, and the gradient after a blur.
_SIGNALS = 6
_BINOMIAL = np.array([1, 4, 6, 4, 1], np.float32) / 16
_LEAST_SIDE = 8
#: On a 0..255 scale. It keeps the logarithm finite, and is far below the variance that rounding to 8 bits adds.
_LEAST_VARIANCE = 1e-3
#: Rows are padded with zeros to a multiple of this, so that vector instructions leave no remainder.
_ROW_STEP = 32


class Covariance(RangedOperator):
    """How brightness, colour, edges, spots and ridges vary together. A block for each octave."""

    type: Literal["covariance"] = "covariance"
    octaves: int | None = Field(
        None, ge=1, le=16, description=f"Default: as many as leave {_LEAST_SIDE} pixels of the smallest image's side."
    )
    long_name = "log-Euclidean covariances of levels and their derivatives"

    def suited(self, training: Training) -> Self:
        """
        >>> [Covariance().suited(Training(8, ("gray",), [], side=side)).octaves for side in (5, 15, 16, 50, 128)]
        [1, 1, 2, 3, 5]
        """
        fitting = max((training.side // _LEAST_SIDE).bit_length(), 1)
        return super().suited(training).model_copy(update={"octaves": self.octaves or min(fitting, 16)})

    def blocks(self) -> dict[str, int]:
        signals = _SIGNALS * len(self.channels)
        return {f"octave{octave + 1}": signals * (signals + 1) // 2 for octave in range(self.octaves or 0)}

    def support(self) -> int:
        return 3

    def measure(self, picture: Picture) -> Iterable[Array]:
        return [self.of_products(picture, [whole for [whole] in self.products(picture, [Box(0, 0, *picture.shape)])])]

    def of_products(self, picture: Picture, by_octave: Iterable[Array]) -> Array:
        assert self.octaves is not None, "the operator must be fitted first"
        signals = _SIGNALS * len(self.channels)
        covariances = np.zeros((self.octaves, signals, signals))
        for octave, products in enumerate(by_octave):
            pixels, sums = products[0, 0], products[0, 1:]
            # Too few pixels give no covariance. The finer one stands in, so that a small region is no outlier.
            if pixels > signals:
                covariances[octave:] = (products[1:, 1:] - np.outer(sums, sums) / pixels) / pixels
        lowest, highest = self.grey_range
        logarithms = _logarithms(covariances * (255 * picture.scale.step / (highest - lowest)) ** 2)
        rows, columns = np.triu_indices(signals)
        # Standardising would blow the rounding errors of an entry that is always 0 up to a feature.
        return logarithms[:, rows, columns].round(6).astype(np.float32)

    def products(self, picture: Picture, boxes: Sequence[Box]) -> Iterator[list[Array]]:
        """For each octave and box, the sums over its pixels of all products of two among 1 and the signals."""
        mask = np.ones(picture.shape, np.uint8) if picture.mask is None else picture.mask
        planes = picture.stack(self.channels).astype(np.float32)
        # An offset changes no covariance, and a large one would cost precision.
        planes -= min(picture.moments(channel).lowest for channel in self.channels)
        _make_opponent(planes)
        for octave in range(self.octaves or 0):
            planes *= mask
            blurred = _blurred(planes, mask)
            counted = cv2.erode(mask, np.ones((3, 3), np.uint8))
            yield [_products_in(box, 2**octave, planes, blurred, counted) for box in boxes]
            planes, mask = blurred[:, ::2, ::2].copy(), mask[::2, ::2].copy()


def _products_in(box: Box, step: int, planes: Array, blurred: Array, counted: Array) -> Array:
    """Of planes that hold every `step`th row and column. The kernel reads a margin of one pixel."""
    rows, columns = (
        slice(max(math.ceil(span.start / step) - 1, 0), math.ceil(span.stop / step) + 1) for span in box.slices
    )
    planes, blurred, counted = (np.ascontiguousarray(part[..., rows, columns]) for part in (planes, blurred, counted))
    size = 1 + _SIGNALS * len(planes)
    products, scratch = np.zeros((size, size)), np.zeros((size, -(-counted.shape[1] // _ROW_STEP) * _ROW_STEP))
    _add_products(planes, blurred, counted, scratch, products)
    return products


def _make_opponent(planes: Array) -> None:
    """In place: the channels' mean; then half of what each further channel has over the mean of those before it.

    >>> planes = np.array([[10.0], [20.0], [60.0]])
    >>> _make_opponent(planes)
    >>> planes.ravel().tolist()
    [30.0, 5.0, 22.5]
    """
    mean = planes[0]
    for count, plane in enumerate(planes[1:], start=2):
        plane -= mean
        mean += plane / count
        plane /= 2


def _blurred(planes: Array, mask: Array) -> Array:
    """Weighted means of the pixels inside the mask, so that its rim makes no edge. The planes are 0 outside it."""
    blurred = np.empty((len(planes) + 1, *mask.shape), np.float32)
    for plane, out in zip([mask, *planes], blurred, strict=True):
        cv2.sepFilter2D(plane, cv2.CV_32F, _BINOMIAL, _BINOMIAL, out, borderType=cv2.BORDER_CONSTANT)
    blurred[1:] /= np.maximum(blurred[0], _BINOMIAL[0] ** 2)
    return blurred[1:]


def _logarithms(covariances: Array) -> Array:
    """The matrix logarithm of 1 + covariance / the least variance, which is 0 for a blank image."""
    variances, axes = np.linalg.eigh(covariances)
    return (axes * np.log1p(np.maximum(variances, 0) / _LEAST_VARIANCE)[:, None]) @ axes.swapaxes(1, 2)


@float_kernel
def _add_products(planes: Array, blurred: Array, counted: Array, scratch: Array, products: Array) -> None:
    # The signals exist for one row at a time, so they stay in the cache. They are 0 at pixels that do not count.
    for y in range(1, len(counted) - 1):
        for x in range(counted.shape[1] - 2):
            scratch[0, x] = counted[y, x + 1]
        for channel in range(len(planes)):
            first = 1 + channel * _SIGNALS
            _fill_level(planes[channel, y], scratch[0], scratch[first])
            _fill_gradient(planes[channel], y, scratch[0], scratch[first + 1])
            _fill_curvatures(planes[channel], y, scratch[0], scratch[first + 2], scratch[first + 3], scratch[first + 4])
            _fill_gradient(blurred[channel], y, scratch[0], scratch[first + 5])
        for one in range(len(scratch)):
            for other in range(one, len(scratch)):
                total = 0.0
                for x in range(scratch.shape[1]):
                    total += scratch[one, x] * scratch[other, x]
                products[one, other] += total
                products[other, one] = products[one, other]


@float_helper
def _fill_level(row: Array, counted: Array, level: Array) -> None:
    for x in range(len(row) - 2):
        level[x] = counted[x] * row[x + 1]


@float_helper
def _fill_gradient(plane: Array, y: int, counted: Array, gradient: Array) -> None:
    above, row, below = plane[y - 1], plane[y], plane[y + 1]
    for x in range(len(row) - 2):
        falling, rising = below[x + 2] - above[x], above[x + 2] - below[x]
        across = falling + rising + 2 * (row[x + 2] - row[x])
        down = falling - rising + 2 * (below[x + 1] - above[x + 1])
        gradient[x] = counted[x] * math.sqrt(across * across + down * down) / 8


@float_helper
def _fill_curvatures(plane: Array, y: int, counted: Array, laplacian: Array, size: Array, anisotropy: Array) -> None:
    """The sum of the eigenvalues of Sobel's Hessian, its magnitude, and their difference."""
    above, row, below = plane[y - 1], plane[y], plane[y + 1]
    for x in range(len(row) - 2):
        falling, rising = above[x] + below[x + 2], above[x + 2] + below[x]
        straight = row[x] + row[x + 2] - above[x + 1] - below[x + 1]
        slanted = (falling - rising) / 2
        laplacian[x] = counted[x] * ((falling + rising) / 2 - 2 * row[x + 1])
        size[x] = abs(laplacian[x])
        anisotropy[x] = counted[x] * math.sqrt(straight * straight + slanted * slanted)
