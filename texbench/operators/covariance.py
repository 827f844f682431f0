"""Region covariance, after Tuzel, Porikli and Meer, in each octave of a pyramid and in Arsigny's log-Euclidean form."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Literal, Self

import cv2
import numpy as np
from pydantic import Field

from texbench.arrays import Array, aligned_zeros
from texbench.images.picture import Channel, Picture
from texbench.images.regions import Box
from texbench.operators.covariance_kernels import BATCH_PIXELS, PADDING, SIGNALS, add_products
from texbench.operators.ranged import RangedOperator
from texbench.operators.sampling import SampledOperator, thinned
from texbench.operators.training import Training

_BINOMIAL = np.array([1, 4, 6, 4, 1], np.float32) / 16
_LEAST_SIDE = 8
_upper_triangle = cache(np.triu_indices)
#: On a 0..255 scale. It keeps the logarithm finite, and is far below the variance that rounding to 8 bits adds.
_LEAST_VARIANCE = 1e-3
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Covariance(RangedOperator, SampledOperator):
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
        signals = SIGNALS * len(self.channels)
        return {f"octave{octave + 1}": signals * (signals + 1) // 2 for octave in range(self.octaves or 0)}

    def support(self) -> int:
        return 3

    def measure(self, picture: Picture) -> Iterable[Array]:
        return [self.of_products(picture, [whole for [whole] in self.products(picture, [Box(0, 0, *picture.shape)])])]

    def of_products(self, picture: Picture, by_octave: Iterable[Array]) -> Array:
        assert self.octaves is not None, "the operator must be fitted first"
        signals = SIGNALS * len(self.channels)
        covariances = np.zeros((self.octaves, signals, signals))
        for octave, products in enumerate(by_octave):
            pixels, sums = products[0, 0], products[0, 1:]
            # Too few pixels give no covariance. The finer one stands in, so that a small region is no outlier.
            if pixels > signals:
                covariances[octave:] = (products[1:, 1:] - sums[:, None] * sums / pixels) / pixels
        lowest, highest = self.grey_range
        logarithms = _logarithms(covariances * (255 * picture.scale.step / (highest - lowest)) ** 2)
        # Standardising would blow the rounding errors of an entry that is always 0 up to a feature.
        return logarithms[:, *_upper_triangle(signals)].round(6).astype(np.float32)

    def products(self, picture: Picture, boxes: Sequence[Box]) -> Iterator[list[Array]]:
        """For each octave and box, the sums over its pixels of the products of two among 1 and the signals.

        Only their upper triangle is filled in.
        """
        mask = np.ones(picture.shape, np.uint8) if picture.mask is None else picture.mask
        planes = _centred(picture, self.channels)
        for octave in range(self.octaves or 0):
            layers, (sharp, blurred) = _padded((2, len(planes)), mask.shape)
            np.multiply(planes, mask, out=sharp)
            _blur(sharp, mask, blurred)
            counted = cv2.erode(mask, _NEIGHBOURS, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
            counted = thinned(counted, slice(0, None, self.row_step(cv2.countNonZero(mask))))
            yield [_products_in(box, 2**octave, layers, counted) for box in boxes]
            planes, mask = blurred[:, ::2, ::2], mask[::2, ::2].copy()


def _centred(picture: Picture, channels: Sequence[Channel]) -> Array:
    """In opponent colours, and near 0: an offset changes no covariance, and a large one would cost precision."""
    means = [moments.total // max(moments.pixels, 1) for moments in map(picture.moments, channels)]
    planes = np.subtract(picture.stack(channels), np.array(means, np.float32)[:, None, None])
    _make_opponent(planes)
    return planes


def _padded(count: tuple[int, ...], shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Blank planes: each as one long row with padding, and the same memory in rows and columns."""
    long_rows = np.zeros((*count, math.prod(shape) + PADDING), np.float32)
    return long_rows, long_rows[..., :-PADDING].reshape(*count, *shape)


def _products_in(box: Box, step: int, layers: Array, counted: Array) -> Array:
    """Of sharp and blurred planes that hold every `step`th row and column."""
    rows, columns = (slice(math.ceil(span.start / step), math.ceil(span.stop / step)) for span in box.slices)
    (height, width), size = counted.shape, 1 + SIGNALS * layers.shape[1]
    # The kernel reads a pixel's neighbours even where that pixel does not count.
    rows = slice(max(rows.start, 1), min(rows.stop, height - 1))
    weights, in_rows = _padded((), counted[rows].shape)
    in_rows[:, columns] = counted[rows, columns]
    products, signals = np.zeros((size, size)), aligned_zeros((size, BATCH_PIXELS), np.float64)
    add_products(layers[0], layers[1], weights[1:], width, rows.start * width + 1, signals, products)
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


def _blur(planes: Array, mask: Array, blurred: Array) -> None:
    """Weighted means of the pixels inside the mask, so that its rim makes no edge. The planes are 0 outside it."""
    weights = np.empty(mask.shape, np.float32)
    for plane, out in zip([mask, *planes], [weights, *blurred], strict=True):
        cv2.sepFilter2D(plane, cv2.CV_32F, _BINOMIAL, _BINOMIAL, out, borderType=cv2.BORDER_CONSTANT)
    blurred /= np.maximum(weights, _BINOMIAL[0] ** 2, out=weights)


def _logarithms(covariances: Array) -> Array:
    """The matrix logarithm of 1 + covariance / the least variance, which is 0 for a blank image."""
    variances, axes = np.linalg.eigh(covariances, "U")
    return (axes * np.log1p(np.maximum(variances, 0) / _LEAST_VARIANCE)[:, None]) @ axes.swapaxes(1, 2)
