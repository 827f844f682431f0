"""Local binary patterns, and the two operators of Hegenbart, Uhl and Vécsei that work on gradients."""

import math
from collections.abc import Iterable
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field

from texbench.arrays import Array
from texbench.errors import UserError
from texbench.images.picture import Channel, Picture
from texbench.operators.cell import of_whole_image
from texbench.operators.codes import BITS, Code
from texbench.operators.mappings import MappingName, mapping
from texbench.operators.patterns import count_codes
from texbench.operators.ranged import RangedOperator
from texbench.operators.sampling import SampledOperator, thinned
from texbench.operators.stencils import Shape, Stencil, ring
from texbench.operators.training import Training
from texbench.options import Choice, Many

Scales = Annotated[Many[Annotated[int, Field(ge=1, le=3)]], AfterValidator(lambda scales: tuple(sorted(scales)))]
Beta = Annotated[float, Field(ge=0, le=255)]

ORIENTATIONS = ("horizontal", "vertical", "diagonal")


class RingOperator(SampledOperator):
    """Codes of the 8 neighbours on a ring, in one block for each channel, scale and orientation."""

    scales: Scales = (1, 2, 3)
    mapping: Choice[MappingName] = "u2"
    shape: Choice[Shape] = "circle"
    on_gradients: ClassVar[bool] = False

    def bins(self) -> int:
        return mapping(self.mapping).size

    def stencil(self, scale: int) -> Stencil:
        return ring(self.shape, scale, self.on_gradients)

    def count_scale(self, picture: Picture, planes: Array, valid: Array, stencil: Stencil) -> Array:
        """The blocks of one scale, shaped (channels * orientations, bins)."""
        raise NotImplementedError

    def blocks(self) -> dict[str, int]:
        suffixes = [f".{orientation}" for orientation in ORIENTATIONS] if self.on_gradients else [""]
        names = (f"{channel}.s{scale}" for channel in self.channels for scale in self.scales)
        return {name + suffix: self.bins() for name in names for suffix in suffixes}

    def support(self) -> int:
        return self.stencil(self.scales[-1]).support

    def count(self, picture: Picture) -> Iterable[Array]:
        planes, rows = picture.stack(self.channels), self.sampled_rows(picture)
        scales = [
            self.count_scale(picture, planes, thinned(stencil.valid(picture), rows), stencil)
            for stencil in map(self.stencil, self.scales)
        ]
        return [np.concatenate([counts.reshape(len(planes), -1) for counts in scales], axis=1)]


class Lbp(RingOperator):
    """One bit for each neighbour, set where `neighbour <compare> centre`."""

    type: Literal["lbp"] = "lbp"
    long_name = "local binary patterns"
    nanoseconds = 5
    compare: Literal[">=", "<="] = ">="

    def stencil(self, scale: int) -> Stencil:
        return ring(self.shape, scale, self.on_gradients, sign=1 if self.compare == ">=" else -1)

    def count_scale(self, picture: Picture, planes: Array, valid: Array, stencil: Stencil) -> Array:
        return count_codes(Code(stencil, BITS[:8]), planes, valid, mapping(self.mapping))


class Elbp(Lbp):
    """LBP of the horizontal, vertical and diagonal Sobel gradients."""

    type: Literal["elbp"] = "elbp"  # type: ignore[assignment]
    long_name = "local binary patterns of Sobel gradients"
    nanoseconds = 13
    on_gradients = True


class Eltp(RingOperator, RangedOperator):
    """Ternary patterns of the gradients, with a threshold that follows each image's contrast."""

    type: Literal["eltp"] = "eltp"
    long_name = "local ternary patterns of Sobel gradients"
    alpha: float = Field(0.1, ge=0, le=100)
    beta: Beta | dict[Choice[Channel], Beta] | None = None
    on_gradients = True

    def bins(self) -> int:
        return 2 * super().bins()

    def fitted(self, training: Training) -> Self:
        operator = super().fitted(training)
        channels, beta = operator.channels, self.beta
        if beta is None:
            beta = {channel: training.mean_deviation(channel) / operator._step for channel in channels}
        elif not isinstance(beta, dict):
            beta = dict.fromkeys(channels, beta)
        elif set(beta) != set(channels):
            raise UserError(
                f"operator {self.name}: `beta` is given for {', '.join(beta)}, but the channels are "
                f"{', '.join(channels)}. Give one value for each channel, or a single number."
            )
        return operator.model_copy(update={"beta": beta})

    def threshold(self, picture: Picture, channel: Channel) -> float:
        """Equation 5 of the paper, on a 0..255 scale."""
        assert isinstance(self.beta, dict), "the operator must be fitted first"
        deviation = of_whole_image(picture, channel, lambda: picture.moments(channel).deviation)
        beta, sigma = self.beta[channel], deviation / self._step
        return math.sqrt(beta) + (self.alpha * sigma if sigma > beta else -self.alpha * sigma)

    def count_scale(self, picture: Picture, planes: Array, valid: Array, stencil: Stencil) -> Array:
        step = self._step / picture.scale.step
        scaled = (self.threshold(picture, channel) * step * stencil.grey_level for channel in self.channels)
        limits = [min(max(math.ceil(threshold), 1), stencil.gain << picture.depth) for threshold in scaled]
        return count_codes(Code(stencil, BITS[:8], BITS[8:16]), planes, valid, mapping(self.mapping), limits, fields=2)

    @property
    def _step(self) -> float:
        """The difference in value between two levels of the 0..255 scale."""
        lowest, highest = self.grey_range
        return (highest - lowest) / 255
