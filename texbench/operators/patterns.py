"""Histograms of per-pixel codes: the one routine behind the LBP family, BRIEF and co-occurrence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from texbench.arrays import Array
from texbench.operators import kernels
from texbench.operators.mappings import Bins
from texbench.operators.stencils import Stencil

BITS = tuple(1 << bit for bit in range(32))
_MOST_COPIES = 8
_CHUNK_BYTES = 4096
_STRIP_PIXELS = 2**15


@dataclass(frozen=True)
class Code:
    """How a pixel's code follows from the sums of a stencil.

    Each sum that is at least its limit adds its value in `above`; each that is at most minus its limit adds
    its value in `below`. With neither, the code is the stencil's one sum, or the total of its `magnitudes`.

    One bit, for whether the pixel to the right is at least as bright, is clear once and set twice in this row:

    >>> from texbench.operators.mappings import unmapped
    >>> rises, planes = Code(Stencil([{(0, 1): 1, (0, 0): -1}]), above=(1,)), np.array([[[5, 9, 2, 2]]], np.uint8)
    >>> rises.count(planes, np.array([[1, 1, 1, 0]], np.uint8), unmapped(2)).tolist()
    [[1, 2]]
    """

    stencil: Stencil
    above: Sequence[int] = ()
    below: Sequence[int] = ()
    magnitudes: bool = False

    def count(self, planes: Array, valid: Array, bins: Bins, limits: Sequence[object] = (0,), fields: int = 1) -> Array:
        """Histograms shaped (planes, fields * bins); a gradient stencil makes three planes of each.

        `limits` has an item for each plane, or one for all: a number, or a number for each sum.
        A code may pack several fields, lowest first, which are counted apart.
        """
        codes = len(bins.of_code)
        # Copies of a histogram pay only where there are many more pixels than codes.
        copies = min(1 << (valid.size // (16 * codes)).bit_length(), _MOST_COPIES)
        tallies = np.zeros(
            (len(planes) * self.stencil.variants, fields, copies * (codes + kernels.COPY_GAP)), np.uint32
        )
        self._scan(planes, valid, limits, codes.bit_length() - 1, tallies)
        rows = tallies.reshape(-1, tallies.shape[2])
        counts = np.zeros((len(rows), 0 if bins.size == codes else bins.size), np.uint32)
        kernels.gather_bins(rows, bins.of_code, counts)
        return (counts if counts.size else rows[:, :codes]).reshape(len(tallies), -1)

    def total(self, planes: Array, valid: Array, limits: Sequence[object] = (0,)) -> list[int]:
        """Each plane's codes, added up."""
        no_tallies = np.zeros((len(planes) * self.stencil.variants, 0, 0), np.uint32)
        return self._scan(planes, valid, limits, 0, no_tallies).tolist()

    def _scan(self, planes: Array, valid: Array, limits: Sequence[object], bits: int, tallies: Array) -> Array:
        totals = np.zeros(len(tallies), np.uint64)
        stencil, (height, width) = self.stencil, valid.shape
        if height <= stencil.above + stencil.below or width <= stencil.left + stencil.right:
            return totals
        geometry, offsets, weights, rule, tests = _prepared(self, width, planes.itemsize, bits * tallies.shape[1])
        by_plane = np.array(limits, np.int64).reshape(len(limits), -1)
        margins = geometry[3] + geometry[4]
        strip = min(valid.size, _STRIP_PIXELS + 4 * margins) + kernels.PADDING
        work = np.empty((2 + 3 * stencil.gradient, strip), weights.dtype)
        codes = np.empty(_CHUNK_BYTES // tests.itemsize, tests.dtype)
        slots = np.empty(len(codes), np.int32)
        flat, inside = planes.reshape(len(planes), -1), valid.ravel()
        kernels.scan(
            flat,
            inside,
            geometry,
            offsets,
            weights,
            rule,
            tests.copy(),
            by_plane,
            bits,
            work,
            codes,
            slots,
            tallies,
            totals,
        )
        return totals


@lru_cache(maxsize=256)
def _prepared(
    code: Code, width: int, pixel_bytes: int, code_bits: int
) -> tuple[tuple[int, int, int, int, int], Array, Array, int, Array]:
    """Kernel arguments, in the narrowest integers that are exact: half the width is twice the speed."""
    stencil = code.stencil
    largest = stencil.gain * 256**pixel_bytes
    if code.above:
        rule = kernels.TWO_SIDED if code.below else kernels.ONE_SIDED
    elif code.magnitudes:
        rule, largest = kernels.MAGNITUDE, largest * len(stencil.sums)
    else:
        # A tally reads only the low bits of a sum, so overflow beyond them does no harm.
        rule, largest = kernels.SUM, 0 if code_bits else largest
    lane = np.int16 if largest < 2**15 and code_bits <= 16 else np.int32 if largest < 2**31 else np.int64
    before, after = stencil.above * width + stencil.left, stencil.below * width + stencil.right
    tests = np.zeros((len(stencil.sums), 3), np.int64)
    tests[:, 1], tests[:, 2] = code.above or 0, code.below or 0
    weights = stencil.weights.astype(np.int16 if lane is np.int16 else np.int32)
    geometry = width, stencil.window, stencil.variants, before, after
    return geometry, stencil.points @ (width, 1) + before, weights, rule, tests.astype(lane)
