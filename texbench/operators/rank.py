"""The rank transform."""

from collections.abc import Iterable
from typing import Literal

from texbench.arrays import Array
from texbench.images.picture import Picture
from texbench.operators.base import Operator
from texbench.operators.codes import Code
from texbench.operators.mappings import unmapped
from texbench.operators.patterns import count_codes
from texbench.operators.stencils import ring


class Rank(Operator):
    """How many of a pixel's 8 square neighbours are strictly darker than it."""

    type: Literal["rank"] = "rank"
    long_name = "the rank transform"
    nanoseconds = 2

    def blocks(self) -> dict[str, int]:
        return dict.fromkeys(self.channels, 9)

    def support(self) -> int:
        return 3

    def count(self, picture: Picture) -> Iterable[Array]:
        stencil, planes = ring("square", 1, sign=-1), picture.stack(self.channels)
        return [count_codes(Code(stencil, (1,) * 8), planes, stencil.valid(picture), unmapped(9), limits=[1])]
