"""What a per-pixel code is, and how it is laid out for the kernel that computes it."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from texbench.operators import kernels
from texbench.operators.stencils import CENTRE, Stencil

BITS = tuple(1 << bit for bit in range(32))
_MOST_TAPS = 4


class Code(NamedTuple):
    """How a pixel's code follows from the sums of a stencil.

    Each sum that is at least the limit adds its value in `above`; each that is at most minus the limit adds
    its value in `below`. With neither, the code is the stencil's one sum, or the total of its `magnitudes`.
    With `signs`, a sum adds its value there if it is not negative, and its value in `above` if its magnitude reaches
    the limit; and a centre that reaches a second limit adds 1.
    """

    stencil: Stencil
    above: Sequence[int] = ()
    below: Sequence[int] = ()
    signs: Sequence[int] = ()
    magnitudes: bool = False

    @property
    def rule(self) -> int:
        if self.signs:
            return kernels.COMPLETED
        if self.above:
            return kernels.TWO_SIDED if self.below else kernels.ONE_SIDED
        return kernels.MAGNITUDE if self.magnitudes else kernels.SUM


@lru_cache(maxsize=256)
def laid_out(code: Code, width: int, depth: int, tallied_bits: int) -> tuple[kernels.Program, Any]:
    """For planes of this width and depth: the kernel's program, and the type of its filtered pixels."""
    stencil, (filtered, lane) = code.stencil, _number_types(code, depth, tallied_bits)
    before, after = stencil.above * width + stencil.left, stencil.below * width + stencil.right
    # See `simd.weighted`.
    as_taps = _paired if (filtered, lane) == (np.int16, np.int32) else dict
    # A ring's sums all hold the centre, which is then read once.
    centre_weight = -stencil.sums[0].get(CENTRE, 0) if len(stencil.sums) > 1 else 0
    taps = np.zeros(len(stencil.sums), np.int64)
    offsets, weights = np.full((len(taps), _MOST_TAPS), before), np.zeros((len(taps), _MOST_TAPS), np.int32)
    for test, whole_sum in enumerate(stencil.sums):
        rest = {**whole_sum, CENTRE: whole_sum.get(CENTRE, 0) + centre_weight}
        by_offset = as_taps({before + row * width + column: weight for (row, column), weight in rest.items() if weight})
        taps[test] = count = len(by_offset)
        offsets[test, :count], weights[test, :count] = list(by_offset), list(by_offset.values())
    values = np.zeros((len(taps), 2), np.int64)
    values[:, 0], values[:, 1] = code.above or 0, code.below or code.signs or 0
    program = kernels.Program(
        width=width,
        window=stencil.window,
        variants=stencil.variants,
        before=before,
        after=after,
        rule=code.rule,
        highest_limit=stencil.gain << depth,
        centre_weight=as_taps({0: centre_weight})[0],
        taps=taps,
        offsets=offsets,
        weights=weights,
        values=values.astype(lane),
    )
    return program, filtered


def _number_types(code: Code, depth: int, tallied_bits: int) -> tuple[Any, Any]:
    """For filtered pixels, and for sums and codes. The narrowest that are exact: half the width is twice as fast."""
    stencil = code.stencil
    code_bits, largest = sum((*code.above, *code.below, *code.signs)).bit_length(), stencil.gain << depth
    if code.rule == kernels.ONE_SIDED:
        # The limit is added to the centre.
        largest *= 2
    elif code.rule == kernels.MAGNITUDE:
        largest *= len(stencil.sums)
    elif code.rule == kernels.SUM and tallied_bits:
        # A tally reads only the low bits of a sum, so overflow beyond them does no harm.
        code_bits, largest = tallied_bits, 0
    if largest < 2**15 and code_bits <= 16:
        return np.int16, np.int16
    if largest < 2**31:
        return np.int16 if stencil.spread << depth < 2**15 else np.int32, np.int32
    return np.int32, np.int64


def _paired(weights: Mapping[int, int]) -> dict[int, int]:
    """By offset, the weights of a pixel and of the next one, side by side in one number.

    >>> {offset: hex(pair) for offset, pair in _paired({3: 1, 4: 2, 9: 5}).items()}
    {3: '0x20001', 9: '0x5'}
    """
    pairs = {}
    for offset in sorted(weights):
        if offset - 1 not in pairs:
            pairs[offset] = np.array([weights[offset], weights.get(offset + 1, 0)], np.int16).view(np.int32).item()
    return pairs
