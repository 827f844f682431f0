"""Histograms of per-pixel codes: the one routine behind the LBP family, BRIEF and co-occurrence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from texbench.arrays import Array
from texbench.operators import kernels
from texbench.operators.mappings import Bins
from texbench.operators.stencils import CENTRE, Stencil

BITS = tuple(1 << bit for bit in range(32))
_MOST_COPIES = 8
_MOST_TAPS = 4
_RUN_PIXELS = 1024
_STRIP_PIXELS = 2**15
_FEW_CODES = 256
_NO_RENUMBERING = np.zeros(0, np.uint32)


@dataclass(frozen=True)
class Code:
    """How a pixel's code follows from the sums of a stencil.

    Each sum that is at least its limit adds its value in `above`; each that is at most minus its limit adds
    its value in `below`. With neither, the code is the stencil's one sum, or the total of its `magnitudes`.
    With `signs`, a sum adds its value there if it is not negative, and its value in `above` if its magnitude reaches
    the limit; and a centre that reaches a second limit adds 1.

    One bit, for whether the pixel to the right is at least as bright, is clear once and set twice in this row:

    >>> from texbench.operators.mappings import unmapped
    >>> rises, planes = Code(Stencil([{(0, 1): 1, (0, 0): -1}]), above=(1,)), np.array([[[5, 9, 2, 2]]], np.uint8)
    >>> rises.count(planes, np.array([[1, 1, 1, 0]], np.uint8), unmapped(2)).tolist()
    [[1, 2]]
    """

    stencil: Stencil
    above: Sequence[int] = ()
    below: Sequence[int] = ()
    signs: Sequence[int] = ()
    magnitudes: bool = False

    def count(self, planes: Array, valid: Array, bins: Bins, limits: Sequence[object] = (0,), fields: int = 1) -> Array:
        """Histograms shaped (planes, fields * bins); a gradient stencil makes three planes of each.

        `limits` has an item for each plane, or one for all: a number, or with `signs` two.
        A code may pack several fields, lowest first, which are counted apart.
        """
        renumbering = _NO_RENUMBERING
        if len(bins.of_code) > max(_FEW_CODES, 2 * bins.size):
            # Clearing and gathering a slot for each of so many codes would take longer than to look each one up.
            renumbering, bins = bins.of_code, bins.renumbered
        codes = len(bins.of_code)
        # Copies of a histogram pay only where there are many more pixels than codes.
        copies = min(1 << (valid.size // (16 * codes)).bit_length(), _MOST_COPIES)
        tallies = np.zeros(
            (len(planes) * self.stencil.variants, fields, copies * (codes + kernels.COPY_GAP)), np.uint32
        )
        self._scan(planes, valid, limits, renumbering, codes.bit_length() - 1, tallies)
        rows = tallies.reshape(-1, tallies.shape[2])
        counts = np.zeros((len(rows), 0 if bins.size == codes else bins.size), np.uint32)
        kernels.gather_bins(rows, bins.of_code, counts)
        return (counts if counts.size else rows[:, :codes]).reshape(len(tallies), -1)

    def total(self, planes: Array, valid: Array, limits: Sequence[object] = (0,)) -> list[int]:
        """Each plane's codes, added up."""
        no_tallies = np.zeros((len(planes) * self.stencil.variants, 0, 0), np.uint32)
        return self._scan(planes, valid, limits, _NO_RENUMBERING, 0, no_tallies).tolist()

    def _scan(
        self, planes: Array, valid: Array, limits: Sequence[object], renumbering: Array, bits: int, tallies: Array
    ) -> Array:
        totals = np.zeros(len(tallies), np.uint64)
        stencil, (height, width) = self.stencil, valid.shape
        if height <= stencil.above + stencil.below or width <= stencil.left + stencil.right:
            return totals
        program = _program(self, width, planes.itemsize, bits)
        by_plane = np.array(limits, np.int64).reshape(len(limits), -1)
        strip = min(valid.size, _STRIP_PIXELS + 4 * (program.before + program.after)) + kernels.PADDING
        filtered, lane = _number_types(self, planes.itemsize, bits)
        work, counted = np.empty((2 + 3 * stencil.gradient, strip), filtered), np.empty(strip, np.uint8)
        codes = np.empty(_RUN_PIXELS, lane)
        slots = np.empty(_RUN_PIXELS + kernels.PADDING, np.int32)
        flat, inside = planes.reshape(len(planes), -1), valid.ravel()
        kernels.scan(flat, inside, program, by_plane, renumbering, bits, work, counted, codes, slots, tallies, totals)
        return totals

    @property
    def rule(self) -> int:
        if self.above:
            return kernels.COMPLETED if self.signs else kernels.TWO_SIDED if self.below else kernels.ONE_SIDED
        return kernels.MAGNITUDE if self.magnitudes else kernels.SUM


@lru_cache(maxsize=256)
def _number_types(code: Code, pixel_bytes: int, tallied_bits: int) -> tuple[Any, Any]:
    """For filtered pixels, and for sums and codes. The narrowest that are exact: half the width is twice as fast."""
    stencil, levels = code.stencil, 256**pixel_bytes
    code_bits, largest = sum((*code.above, *code.below, *code.signs)).bit_length(), stencil.gain * levels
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
        return np.int16 if stencil.spread * levels < 2**15 else np.int32, np.int32
    return np.int32, np.int64


@lru_cache(maxsize=256)
def _program(code: Code, width: int, pixel_bytes: int, tallied_bits: int) -> kernels.Program:
    stencil, (filtered, lane) = code.stencil, _number_types(code, pixel_bytes, tallied_bits)
    before, after = stencil.above * width + stencil.left, stencil.below * width + stencil.right
    in_pairs = (filtered, lane) == (np.int16, np.int32)
    # A ring's sums all hold the centre, which is then read once.
    centre_weight = -stencil.sums[0].get(CENTRE, 0) if len(stencil.sums) > 1 else 0
    taps = np.zeros(len(stencil.sums), np.int64)
    offsets, weights = np.full((len(taps), _MOST_TAPS), before), np.zeros((len(taps), _MOST_TAPS), np.int32)
    for test, own in enumerate(stencil.sums):
        by_point = {**own, CENTRE: own.get(CENTRE, 0) + centre_weight}
        by_offset = {before + row * width + column: weight for (row, column), weight in by_point.items() if weight}
        for offset, weight in (_paired(by_offset) if in_pairs else by_offset).items():
            offsets[test, taps[test]], weights[test, taps[test]] = offset, weight
            taps[test] += 1
    values = np.zeros((len(taps), 2), np.int64)
    values[:, 0], values[:, 1] = code.above or 0, code.below or code.signs or 0
    geometry = width, stencil.window, stencil.variants, before, after
    if in_pairs:
        [centre_weight] = _paired({0: centre_weight}).values()
    highest_limit = stencil.gain * 256**pixel_bytes
    return kernels.Program(
        *geometry, code.rule, highest_limit, centre_weight, taps, offsets, weights, values.astype(lane)
    )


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
