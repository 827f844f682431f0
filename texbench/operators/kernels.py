"""The compiled loops behind the operators that count codes.

An image is treated as one long row, so each loop runs over contiguous memory and vectorises however narrow the
image is. Codes that wrap around a row's end are computed too, but `valid` leaves them out.
Numba widens integers to 64 bits; casting results back lets LLVM use narrow vector lanes.
"""

from typing import Any, NamedTuple

import numpy as np

from texbench.arrays import Array
from texbench.jit import helper, kernel
from texbench.simd import (
    MASK_LANES,
    at_least,
    at_most,
    first_bit,
    in_order,
    lanes,
    leading_zeros,
    load,
    mask_at_least,
    mask_zeros,
    maximum,
    store,
    weighted,
    working_zeros,
)

# What a test adds to a pixel's code, given the test's weighted sum.
SUM, MAGNITUDE, ONE_SIDED, TWO_SIDED, COMPLETED = range(5)
#: Slots after each copy of a histogram, so that the copies of a bin do not compete for one set of the CPU's cache.
COPY_GAP = 144
#: Room for the last vector of a strip or a run to pass its end.
PADDING = 192
DIFFERENCE_COPIES = 4


class Program(NamedTuple):
    """A code, laid out for planes of one width and depth."""

    width: int
    window: int
    variants: int
    #: How many pixels a code reads ahead of its centre, and past it.
    before: int
    after: int
    rule: int
    #: No sum reaches it.
    highest_limit: int
    #: What each test's sum has subtracted from it: the centre, times this.
    centre_weight: int
    #: By test: how many taps it has; where they are, from `before` pixels ahead; and their weights.
    taps: Array
    offsets: Array
    weights: Array
    #: By test: what it adds to the code where its first comparison holds, and where its second does.
    values: Array


@helper
def _sum(plane: Array, at: int, program: Program, test: int, like: Any) -> Any:
    offsets, weights = program.offsets[test], program.weights[test]
    total = weighted(plane, at + offsets[0], weights[0], like)
    if program.taps[test] > 1:
        total = total + weighted(plane, at + offsets[1], weights[1], like)
        if program.taps[test] > 2:
            total = total + weighted(plane, at + offsets[2], weights[2], like)
            total = total + weighted(plane, at + offsets[3], weights[3], like)
    return total


@helper
def _encode(plane: Array, length: int, program: Program, limits: Array, codes: Array) -> None:
    # A vector of codes stays in registers while every test adds to it.
    zero, rule, values = working_zeros(codes), program.rule, program.values
    limit = min(limits[0], program.highest_limit)
    for at in range(0, length, lanes(zero)):
        code, centre = zero, weighted(plane, at + program.before, program.centre_weight, zero)
        if rule == ONE_SIDED:
            level = centre + limit
            for test in range(len(values)):
                code = code + (at_least(_sum(plane, at, program, test, zero), level) & values[test, 0])
        else:
            if rule == COMPLETED:
                code = at_least(centre, limits[1]) & 1
            for test in range(len(values)):
                total = _sum(plane, at, program, test, zero) - centre
                if rule == TWO_SIDED:
                    added = (at_least(total, limit) & values[test, 0]) | (at_most(total, -limit) & values[test, 1])
                elif rule == COMPLETED:
                    is_large = at_least(maximum(total, zero - total), limit)
                    added = (is_large & values[test, 0]) | (at_least(total, 0) & values[test, 1])
                else:
                    added = total if rule == SUM else maximum(total, zero - total)
                code = code + added
        store(codes, at, in_order(plane, code))


@helper
def _next_run(valid: Array, start: int, stop: int, most: int) -> tuple[int, int]:
    """Where the next valid pixel is, and where a gap as long as a vector follows. `valid` is 0 from `stop` on."""
    like, first, end = mask_zeros(valid), stop, stop
    for at in range(start, stop, MASK_LANES):
        marks = mask_at_least(load(valid, at, like), 1)
        if marks:
            first = at + first_bit(marks)
            break
    for at in range(first, min(first + most, stop), MASK_LANES):
        marks = mask_at_least(load(valid, at, like), 1)
        if not marks:
            break
        end = at + MASK_LANES - leading_zeros(marks)
    return first, end


@helper
def _tally(codes: Array, length: int, valid: Array, shift: int, bits: int, slots: Array, tallies: Array) -> None:
    spare, like = 1 << bits, working_zeros(slots)
    spare_slots = load(slots, len(slots) - lanes(like), like)
    for at in range(0, length, lanes(like)):
        code = (load(codes, at, like) >> shift) & (spare - 1)
        store(slots, at, spare_slots + (code - spare) * load(valid, at, like))
    for i in range(length):
        tallies[np.uint32(slots[i])] += 1


@helper
def _set_spare_slots(bits: int, room: int, slots: Array) -> None:
    # Smooth regions repeat one code; taking turns among copies keeps an increment from waiting on the last.
    # The slot after each copy takes the pixels that are not valid. The last vector of `slots` lists those slots.
    spare, count = 1 << bits, lanes(working_zeros(slots))
    copies = room // (spare + COPY_GAP)
    for lane in range(count):
        slots[len(slots) - count + lane] = spare + (lane & (copies - 1)) * (spare + COPY_GAP)


@helper
def _total(codes: Array, valid: Array) -> int:
    if codes.itemsize == 2:
        # A run of these cannot overflow 32 bits, which fit twice as many to a vector as 64.
        narrow = np.int32(0)
        for i in range(len(codes)):
            narrow = np.int32(narrow + np.int16(codes[i] * valid[i]))
        return np.int64(narrow)  # type: ignore[return-value]
    total = 0
    for i in range(len(codes)):
        total += codes[i] * valid[i]
    return total


@helper
def _copy(source: Array, out: Array) -> None:
    for i in range(len(source)):
        out[i] = source[i]


@helper
def _sum_shifted(source: Array, length: int, step: int, terms: int, out: Array) -> None:
    zero = working_zeros(out)
    for at in range(0, length, lanes(zero)):
        total = zero
        for term in range(terms):
            total = total + load(source, at + term * step, zero)
        store(out, at, total)


@helper
def _filter(plane: Array, program: Program, work: Array) -> None:
    """Box sums go to work[1], and their gradients, if the program has any, to the rows after it."""
    width, half, boxes = program.width, program.window // 2, work[1]
    _copy(plane, boxes)
    if half:
        margin = half * width + half
        _sum_shifted(boxes, len(plane) - 2 * half * width, width, program.window, work[0])
        _sum_shifted(work[0], len(plane) - 2 * margin, 1, program.window, boxes[margin:])
    if program.variants == 1:
        return
    top, middle, bottom, like = boxes, boxes[width:], boxes[2 * width :], working_zeros(work)
    for at in range(0, len(plane) - 2 * width - 2, lanes(like)):
        falling = load(bottom, at + 2, like) - load(top, at, like)
        rising = load(top, at + 2, like) - load(bottom, at, like)
        across = load(middle, at + 2, like) - load(middle, at, like)
        down = load(bottom, at + 1, like) - load(top, at + 1, like)
        store(work[2], at + width + 1, falling + rising + across + across)
        store(work[3], at + width + 1, falling - rising + down + down)
        # The mean of those two.
        store(work[4], at + width + 1, falling + across + down)


@kernel
def scan(
    planes: Array,
    valid: Array,
    program: Program,
    limits: Array,
    renumbering: Array,
    bits: int,
    work: Array,
    counted: Array,
    codes: Array,
    slots: Array,
    tallies: Array,
    totals: Array,
) -> None:
    """Filter each plane, compute its codes, and tally them; or total them, if `tallies` has no fields.

    Planes are filtered in strips that fit `work`, and coded in runs that fit `codes`, to stay in the CPU's caches.
    `limits` has a row for each plane, or one for all. Codes are looked up in `renumbering`, unless it is empty.
    """
    before, after, variants = program.before, program.after, program.variants
    stop, strip = planes.shape[1] - before - after, work.shape[1] - before - after - PADDING
    _set_spare_slots(bits, tallies.shape[2], slots)
    for start in range(0, stop, strip):
        length = min(strip, stop - start)
        _copy(valid[start + before : start + before + length], counted)
        counted[length : length + PADDING] = 0
        for index in range(len(planes)):
            _filter(planes[index][start : start + before + length + after], program, work)
            for variant in range(variants):
                filtered, row, end = work[len(work) - variants + variant], index * variants + variant, 0
                while end < length:
                    at, end = _next_run(counted, end, length, len(codes))
                    _encode(filtered[at:], end - at, program, limits[index % len(limits)], codes)
                    for i in range(end - at if len(renumbering) else 0):
                        codes[i] = renumbering[np.uint32(codes[i])]
                    for field in range(tallies.shape[1]):
                        _tally(codes, end - at, counted[at:], field * bits, bits, slots, tallies[row, field])
                    if tallies.shape[1] == 0:
                        totals[row] += np.uint64(_total(codes[: end - at], counted[at:]))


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
