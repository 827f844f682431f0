"""Region covariance, after Tuzel, Porikli and Meer, in each octave of a pyramid and in Arsigny's log-Euclidean form."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Literal, Self

import numpy as np
from pydantic import Field

from texbench.arrays import Array, aligned_zeros
from texbench.images.picture import Picture
from texbench.images.regions import Box
from texbench.operators import covariance_kernels as kernels
from texbench.operators.covariance_kernels import SIGNALS
from texbench.operators.ranged import RangedOperator
from texbench.operators.sampling import SampledOperator
from texbench.operators.training import Training

_LEAST_SIDE = 8
_upper_triangle = cache(np.triu_indices)
#: On a 0..255 scale. It keeps the logarithm finite, and is far below the variance that rounding to 8 bits adds.
_LEAST_VARIANCE = 1e-3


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
        return [self.of_products(picture, self.products(picture, [Box(0, 0, *picture.shape)])[:, 0])]

    def of_products(self, picture: Picture, by_octave: Array) -> Array:
        signals = SIGNALS * len(self.channels)
        covariances = np.zeros((len(by_octave), signals, signals))
        for octave, products in enumerate(by_octave):
            pixels, sums = products[0, 0], products[0, 1:]
            # Too few pixels give no covariance. The finer one stands in, so that a small region is no outlier.
            if pixels > signals:
                covariances[octave:] = (products[1:, 1:] - sums[:, None] * sums / pixels) / pixels
        lowest, highest = self.grey_range
        logarithms = _logarithms(covariances * (255 * picture.scale.step / (highest - lowest)) ** 2)
        # Standardising would blow the rounding errors of an entry that is always 0 up to a feature.
        return logarithms[:, *_upper_triangle(signals)].round(6).astype(np.float32)

    def products(self, picture: Picture, boxes: Sequence[Box]) -> Array:
        """By octave and box, the sums over its pixels of the products of two among 1 and the signals.

        Only their upper triangle is filled in.
        """
        assert self.octaves is not None, "the operator must be fitted first"
        mask = np.ones(picture.shape, np.uint8) if picture.mask is None else picture.mask
        # An offset changes no covariance, and a large one would cost precision.
        means = [moments.total // max(moments.pixels, 1) for moments in map(picture.moments, self.channels)]
        length, size = kernels.framed_length(*picture.shape), 1 + SIGNALS * len(means)
        layers, blurred = np.zeros((1 + len(means), length), np.float32), np.zeros((2 + len(means), length), np.float32)
        kernels.lay_out(picture.stack(self.channels), np.array(means, np.float32), mask, layers)
        area = picture.area
        row_steps = np.array([self.row_step(area // 4**octave) for octave in range(self.octaves)])
        signals, products = (
            aligned_zeros((size, kernels.BATCH_PIXELS), float),
            np.zeros((self.octaves, len(boxes), size, size)),
        )
        kernels.add_octaves(layers, picture.shape, np.array(boxes), row_steps, blurred, signals, products)
        return products


def _logarithms(covariances: Array) -> Array:
    """The matrix logarithm of 1 + covariance / the least variance, which is 0 for a blank image."""
    variances, axes = np.linalg.eigh(covariances, "U")
    return (axes * np.log1p(np.maximum(variances, 0) / _LEAST_VARIANCE)[:, None]) @ axes.swapaxes(1, 2)
