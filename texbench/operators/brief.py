"""Dense BRIEF as a texture measure, after Mohammad and Morris."""

import math
from collections.abc import Iterable
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from texbench.arrays import Array
from texbench.images.picture import Picture
from texbench.operators.base import Operator
from texbench.operators.cell import of_whole_image
from texbench.operators.codes import BITS, Code
from texbench.operators.mappings import unmapped
from texbench.operators.noise import BLUR_REACH, noise_level
from texbench.operators.patterns import count_codes
from texbench.operators.stencils import pair_differences
from texbench.operators.training import Training
from texbench.options import Many

Pair = tuple[int, int, int, int]
MOST_BITS = 20


class Brief(Operator):
    """At every pixel, bit i says whether pair i's first point exceeds its second by more than the noise."""

    type: Literal["brief"] = "brief"
    long_name = "dense BRIEF"
    nanoseconds = 5
    patch: int = Field(27, ge=5, le=255)
    bits: int = Field(16, ge=1, le=MOST_BITS)
    threshold: float = Field(3, ge=0, le=1000, description="In standard deviations of the image's noise.")
    pairs: Many[Pair] = ()

    @model_validator(mode="after")
    def _pairs_fit_the_patch(self) -> Self:
        if self.patch % 2 == 0:
            raise ValueError(f"`patch` must be odd, to have a centre. Use {self.patch + 1}.")
        if len(self.pairs) > MOST_BITS:
            raise ValueError(f"{len(self.pairs)} pairs are past the limit of {MOST_BITS}. Remove some.")
        if self.pairs and "bits" in self.model_fields_set and self.bits != len(self.pairs):
            raise ValueError(f"`bits` is {self.bits}, but {len(self.pairs)} pairs are given. Remove `bits`.")
        for pair in self.pairs:
            if not self._usable(pair):
                reach = self.patch // 2
                raise ValueError(f"pair {list(pair)} must be two different points, each from -{reach} to {reach}.")
        return self

    def _usable(self, pair: Pair) -> bool:
        return pair[:2] != pair[2:] and max(map(abs, pair)) <= self.patch // 2

    def fitted(self, training: Training) -> Self:
        pairs = list(self.pairs)
        # NumPy promises never to change RandomState's stream, which it does not for Generator.
        random = np.random.RandomState(training.seed)
        while not self.pairs and len(pairs) < self.bits:
            pair = tuple(np.rint(random.normal(0, self.patch / 5, 4)).astype(int).tolist())
            if self._usable(pair) and pair not in pairs:
                pairs.append(pair)
        return super().fitted(training).model_copy(update={"pairs": tuple(pairs), "bits": len(pairs)})

    def blocks(self) -> dict[str, int]:
        return dict.fromkeys(self.channels, 2**self.bits)

    def support(self) -> int:
        return max(self.patch, 2 * BLUR_REACH + 1)

    def count(self, picture: Picture) -> Iterable[Array]:
        planes, stencil = picture.stack(self.channels), pair_differences(self.pairs)
        noise = of_whole_image(picture, "noise", lambda: [noise_level(plane, picture.mask) for plane in planes])
        limits = [math.floor(self.threshold * level) + 1 for level in noise]
        code = Code(stencil, BITS[: self.bits])
        return [count_codes(code, planes, stencil.valid(picture), unmapped(2**self.bits), limits)]
