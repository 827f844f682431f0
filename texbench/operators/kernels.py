"""The compiled loops behind every built-in operator.

An image is treated as one long row, so each loop runs over contiguous memory and vectorises however narrow the
image is. Codes that wrap around a row's end are computed too, but `valid` leaves them out.
Numba widens integers to 64 bits; casting results back lets LLVM use narrow vector lanes.
"""

import numpy as np

from texbench.arrays import Array
from texbench.jit import helper, kernel
from texbench.simd import at_least, at_most, lanes, load, maximum, store, working_zeros

# What a test adds to a pixel's code, given the test's weighted sum.
SUM, MAGNITUDE, ONE_SIDED, TWO_SIDED = range(4)
#: Slots after each copy of a histogram, so that the copies of a bin do not compete for one set of the CPU's cache.
COPY_GAP = 144
#: Room for the last vector of a strip to read past its end.
PADDING = 64
DIFFERENCE_COPIES = 4


@helper
def _encode(plane: Array, offsets: Array, weights: Array, rule: int, tests: Array, length: int, codes: Array) -> None:
    # A vector of codes stays in registers while every test adds to it.
    zero = working_zeros(codes)
    for at in range(0, length, lanes(zero)):
        code = zero
        for test in range(len(offsets)):
            offset, weight = offsets[test], weights[test]
            total = load(plane, at + offset[0], zero) * weight[0] + load(plane, at + offset[1], zero) * weight[1]
            if weight[2]:
                total = total + load(plane, at + offset[2], zero) * weight[2]
                if weight[3]:
                    total = total + load(plane, at + offset[3], zero) * weight[3]
                    if weight[4]:
                        total = total + load(plane, at + offset[4], zero) * weight[4]
            if rule >= ONE_SIDED:
                limit = tests[test, 0]
                added = at_least(total, limit) & tests[test, 1]
                if rule == TWO_SIDED:
                    added = added | (at_most(total, -limit) & tests[test, 2])
                code = code + added
            else:
                code = code + (total if rule == SUM else maximum(total, zero - total))
        store(codes, at, code)


@helper
def _tally(codes: Array, length: int, valid: Array, shift: int, bits: int, slots: Array, tallies: Array) -> None:
    # Smooth regions repeat one code; taking turns among copies keeps an increment from waiting on the last.
    # The slot after each copy takes the pixels that are not valid.
    spare = 1 << bits
    copies, like = len(tallies) // (spare + COPY_GAP), working_zeros(slots)
    for lane in range(lanes(like)):
        slots[lane] = spare + (lane & (copies - 1)) * (spare + COPY_GAP)
    spare_slots = load(slots, 0, like)
    for i in range(length):
        slots[i] = valid[i]
    for at in range(0, length, lanes(like)):
        code = (load(codes, at, like) >> shift) & (spare - 1)
        store(slots, at, spare_slots + (code - spare) * load(slots, at, like))
    for i in range(length):
        tallies[np.uint32(slots[i])] += 1


@helper
def _total(codes: Array, valid: Array) -> int:
    if codes.itemsize == 2:
        # A chunk of these cannot overflow 32 bits, which fit twice as many to a vector as 64.
        narrow = np.int32(0)
        for i in range(len(codes)):
            narrow = np.int32(narrow + np.int16(codes[i] * valid[i]))
        return np.int64(narrow)  # type: ignore[return-value]
    total = 0
    for i in range(len(codes)):
        total += codes[i] * valid[i]
    return total


@helper
def _sum_shifted(source: Array, step: int, terms: int, out: Array) -> None:
    for i in range(len(out)):
        out[i] = source[i]
    for term in range(1, terms, 2):
        a, b = source[term * step :], source[(term + 1) * step :]
        for i in range(len(out)):
            out[i] = out[i] + a[i] + b[i]


@helper
def _box_sums(plane: Array, width: int, window: int, columns: Array, out: Array) -> None:
    half = window // 2
    margin = half * width + half
    _sum_shifted(plane, width, window, (columns if half else out)[: len(plane) - 2 * half * width])
    if half:
        _sum_shifted(columns, 1, window, out[margin : len(plane) - margin])


@helper
def _sobel(plane: Array, width: int, out: Array) -> None:
    top, middle, bottom = plane, plane[width:], plane[2 * width :]
    across, down, diagonal = out[0][width + 1 :], out[1][width + 1 :], out[2][width + 1 :]
    length = len(plane) - 2 * width - 2
    for i in range(length):
        across[i] = top[i + 2] - top[i] + 2 * (middle[i + 2] - middle[i]) + bottom[i + 2] - bottom[i]
    for i in range(length):
        down[i] = bottom[i] - top[i] + 2 * (bottom[i + 1] - top[i + 1]) + bottom[i + 2] - top[i + 2]
    for i in range(length):
        # The two have the same parity, so their mean is a whole number.
        diagonal[i] = np.int32(across[i] + down[i]) >> 1


@kernel
def scan(
    planes: Array,
    valid: Array,
    geometry: tuple[int, int, int, int, int],
    offsets: Array,
    weights: Array,
    rule: int,
    tests: Array,
    limits: Array,
    bits: int,
    work: Array,
    codes: Array,
    slots: Array,
    tallies: Array,
    totals: Array,
) -> None:
    """Filter each plane, compute its codes, and tally them; or total them, if `tallies` has no fields.

    Planes are filtered in strips that fit `work`, and coded in chunks that fit `codes`, to stay in the CPU's
    caches. `offsets` count from `before` pixels ahead of the centre. `limits` is by (plane, test), and either axis
    may have one item for all.
    """
    width, window, variants, before, after = geometry
    stop, strip = planes.shape[1] - before - after, work.shape[1] - before - after - PADDING
    # As np.iinfo, which would make each start import scipy.linalg.
    largest = ~(-1 << 8 * tests.itemsize - 1)
    for index in range(len(planes)):
        for test in range(len(tests)):
            tests[test, 0] = min(limits[index % len(limits), test % limits.shape[1]], largest)
        for start in range(0, stop, strip):
            length = min(strip, stop - start)
            _box_sums(planes[index][start : start + before + length + after], width, window, work[0], work[1])
            if variants > 1:
                _sobel(work[1][: before + length + after], width, work[2:])
            for variant in range(variants):
                filtered, row = work[len(work) - variants + variant], index * variants + variant
                for at in range(0, length, len(codes)):
                    chunk, counted = codes[: length - at], valid[start + before + at :]
                    _encode(filtered[at:], offsets, weights, rule, tests, len(chunk), codes)
                    for field in range(tallies.shape[1]):
                        _tally(codes, len(chunk), counted, field * bits, bits, slots, tallies[row, field])
                    if tallies.shape[1] == 0:
                        totals[row] += np.uint64(_total(chunk, counted))


@kernel
def tally_differences(
    plane: Array, mask: Array | None, width: int, directions: Array, slots: Array, tallies: Array
) -> None:
    """Count absolute differences by (direction, copy, difference), with a last bin for pairs that are left out.

    A pixel whose `mask` is above 1 counts only as a neighbour.
    A direction is (up, across). `slots` has room for some whole rows, and for rounding them up to the copies.
    Unlike `scan`, it needs no wider copy of the plane and no eroded mask, which would cost as much as the counting.
    """
    left_out, chunk = np.uint16(tallies.shape[2] - 1), len(slots) - DIFFERENCE_COPIES
    for direction in range(len(directions)):
        up, across = directions[direction, 0], directions[direction, 1]
        counts, step = tallies[direction], across - up * width
        for start in range(up * width, len(plane), chunk):
            first, stop = max(start, -step), min(start + chunk, len(plane) - max(step, 0))
            centres, neighbours, out = plane[first:stop], plane[first + step :], slots[first - start :]
            for i in range(len(centres)):
                out[i] = max(centres[i], neighbours[i]) - min(centres[i], neighbours[i])
            if mask is not None:
                own, other = mask[first:], mask[first + step :]
                for i in range(len(centres)):
                    out[i] = max(out[i], np.uint16(0 if (own[i] == 1) & (other[i] != 0) else left_out))
            if across:
                slots[width - 1 if across > 0 else 0 :: width] = left_out
            out[len(centres) : len(centres) + DIFFERENCE_COPIES] = left_out
            for group in range((len(centres) + DIFFERENCE_COPIES - 1) // DIFFERENCE_COPIES):
                for copy in range(DIFFERENCE_COPIES):
                    counts[copy, out[np.uint64(group * DIFFERENCE_COPIES + copy)]] += 1


@kernel
def look_up(table: Array, pixels: Array, out: Array) -> None:
    # NumPy would first widen every pixel to a 64-bit index.
    for i in range(len(pixels)):
        out[i] = table[pixels[i]]


@kernel
def gather_bins(tallies: Array, bin_of_code: Array, counts: Array) -> None:
    """Add each row's copies to its first, then put each code's count in its bin, if `counts` has any."""
    codes = len(bin_of_code)
    for row in range(len(tallies)):
        first, out = tallies[row], counts[row]
        for start in range(codes + COPY_GAP, len(first), codes + COPY_GAP):
            copy = first[start:]
            for code in range(codes):
                first[code] += copy[code]
        for code in range(codes if len(out) else 0):
            if first[code] and bin_of_code[code] < len(out):
                out[bin_of_code[code]] += first[code]
