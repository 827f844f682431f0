"""Histograms of per-pixel codes: the one routine behind the LBP family, BRIEF and co-occurrence."""

from collections.abc import Sequence

import numpy as np

from texbench.arrays import Array
from texbench.operators import kernels
from texbench.operators.codes import Code, laid_out
from texbench.operators.mappings import Bins

_MOST_COPIES = 8
_RUN_PIXELS = 1024
_STRIP_PIXELS = 2**15
_FEW_CODES = 256
_NO_RENUMBERING = np.zeros(0, np.uint32)


def count_codes(
    code: Code, planes: Array, valid: Array, bins: Bins, limits: Sequence[object] = (0,), fields: int = 1
) -> Array:
    """Histograms shaped (planes, fields * bins); a gradient stencil makes three planes of each.

    `limits` has an item for each plane, or one for all: a number, or for a code with `signs` two.
    A code may pack several fields, lowest first, which are counted apart.

    One bit, for whether the pixel to the right is at least as bright, is clear once and set twice in this row:

    >>> from texbench.operators.mappings import unmapped
    >>> from texbench.operators.stencils import Stencil
    >>> rises, planes = Code(Stencil([{(0, 1): 1, (0, 0): -1}]), above=(1,)), np.array([[[5, 9, 2, 2]]], np.uint8)
    >>> count_codes(rises, planes, np.array([[1, 1, 1, 0]], np.uint8), unmapped(2)).tolist()
    [[1, 2]]
    """
    renumbering = _NO_RENUMBERING
    if len(bins.of_code) > max(_FEW_CODES, 2 * bins.size):
        # Clearing and gathering a slot for each of so many codes would take longer than to look each one up.
        renumbering, bins = bins.of_code, bins.renumbered
    codes = len(bins.of_code)
    # Copies of a histogram pay only where there are many more pixels than codes.
    copies = min(1 << (valid.size // (16 * codes)).bit_length(), _MOST_COPIES)
    tallies = np.zeros((len(planes) * code.stencil.variants, fields, copies * (codes + kernels.COPY_GAP)), np.uint32)
    _scan(code, planes, valid, limits, renumbering, codes.bit_length() - 1, tallies)
    rows = tallies.reshape(-1, tallies.shape[2])
    counts = np.zeros((len(rows), 0 if bins.size == codes else bins.size), np.uint32)
    kernels.gather_bins(rows, bins.of_code, counts)
    return (counts if counts.size else rows[:, :codes]).reshape(len(tallies), -1)


def total_codes(code: Code, planes: Array, valid: Array, limits: Sequence[object] = (0,)) -> list[int]:
    """Each plane's codes, added up."""
    no_tallies = np.zeros((len(planes) * code.stencil.variants, 0, 0), np.uint32)
    return _scan(code, planes, valid, limits, _NO_RENUMBERING, 0, no_tallies).tolist()


def _scan(
    code: Code, planes: Array, valid: Array, limits: Sequence[object], renumbering: Array, bits: int, tallies: Array
) -> Array:
    totals = np.zeros(len(tallies), np.uint64)
    stencil, (height, width) = code.stencil, valid.shape
    if height <= stencil.above + stencil.below or width <= stencil.left + stencil.right:
        return totals
    program, filtered = laid_out(code, width, 8 * planes.itemsize, bits)
    by_plane = np.array(limits, np.int64).reshape(len(limits), -1)
    strip = min(valid.size, _STRIP_PIXELS + 4 * (program.before + program.after)) + kernels.PADDING
    work, counted = np.empty((5 if stencil.gradient else 2, strip), filtered), np.empty(strip, np.uint8)
    codes, slots = np.empty(_RUN_PIXELS, program.values.dtype), np.empty(_RUN_PIXELS + kernels.PADDING, np.int32)
    flat, inside = planes.reshape(len(planes), -1), valid.ravel()
    kernels.scan(flat, inside, program, by_plane, renumbering, bits, work, counted, codes, slots, tallies, totals)
    return totals
