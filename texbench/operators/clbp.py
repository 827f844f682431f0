"""Completed LBP, after Guo, Zhang and Zhang: sign, magnitude and centre codes."""

from collections.abc import Iterable
from functools import cache
from typing import Literal

import numpy as np

from texbench.arrays import Array
from texbench.images.picture import Moments, Picture
from texbench.operators.cell import of_whole_image
from texbench.operators.codes import BITS, Code
from texbench.operators.lbp import RingOperator
from texbench.operators.mappings import Bins, MappingName, mapping
from texbench.operators.patterns import count_codes, total_codes
from texbench.operators.stencils import CENTRE, Stencil
from texbench.options import Choice


class Clbp(RingOperator):
    """S: neighbour >= centre. M: |difference| >= its mean over the image. C: centre >= the image's mean."""

    type: Literal["clbp"] = "clbp"
    long_name = "completed local binary patterns"
    nanoseconds = 13
    combine: Choice[Literal["joint", "concatenate"]] = "joint"

    def bins(self) -> int:
        return 2 * super().bins() ** 2 if self.combine == "joint" else 2 * super().bins() + 2

    def count_scale(self, picture: Picture, planes: Array, valid: Array, stencil: Stencil) -> Array:
        moments = map(picture.moments, self.channels)
        magnitudes, centres = of_whole_image(picture, stencil, lambda: _means(moments, planes, valid, stencil))
        if self.combine == "joint":
            limits = [(mean, centre * stencil.unit) for mean, centre in zip(magnitudes, centres, strict=True)]
            joint = Code(stencil, BITS[1:9], signs=BITS[9:17])
            return count_codes(joint, planes, valid, _joint_bins(self.mapping), limits)
        counted, bins = int(np.count_nonzero(valid)), mapping(self.mapping)
        bright = total_codes(Code(_centre(stencil.window), BITS[:1]), planes, valid, centres)
        parts = [
            count_codes(Code(stencil, BITS[:8]), planes, valid, bins),
            count_codes(Code(stencil, BITS[:8], BITS[:8]), planes, valid, bins, magnitudes),
            np.array([(counted - pixels, pixels) for pixels in bright], np.uint32),
        ]
        return np.concatenate(parts, axis=1)


def _means(moments: Iterable[Moments], planes: Array, valid: Array, stencil: Stencil) -> tuple[list[int], list[int]]:
    """For each plane, the limits of M and of C."""
    # Sums are whole numbers, so to reach a mean is to reach its ceiling.
    spreads, differences = total_codes(Code(stencil, magnitudes=True), planes, valid), 8 * int(np.count_nonzero(valid))
    magnitudes = [_ceiling(spread, differences) for spread in spreads]
    centres = [_ceiling(own.total * stencil.window**2, own.pixels) for own in moments]
    return magnitudes, centres


def _ceiling(total: int, count: int) -> int:
    return -(-total // max(count, 1))


@cache
def _centre(window: int) -> Stencil:
    return Stencil([{CENTRE: 1}], window)


@cache
def _joint_bins(name: MappingName) -> Bins:
    """Bins in the order sign, magnitude, centre, with the centre varying fastest."""
    single = mapping(name)
    sign, magnitude, centre = np.ix_(single.of_code, single.of_code, np.arange(2))
    size = 2 * single.size**2
    dropped = (sign == single.size) | (magnitude == single.size)
    joint = np.where(dropped, size, (sign * single.size + magnitude) * 2 + centre)
    return Bins(joint.astype(np.uint32).ravel(), size)
