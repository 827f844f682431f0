"""The SVM's dual problem, by sequential minimal optimisation (Fan, Chen and Lin, JMLR 6, 2005).

Each step moves weight between the two rows that gain the most. The steps, their rounding and their ties are those of
LIBSVM, so that both stop at the same point, not just within a tolerance of each other. It is faster because each pass
over the rows is made of vectors, without a branch.
"""

from collections.abc import Sequence

import numpy as np

from texbench.arrays import Array, aligned_zeros
from texbench.classifiers.matrix_kernels import gather
from texbench.classifiers.similarity import padded
from texbench.jit import helper, kernel
from texbench.simd import MASK_LANES, highest, lanes, leading_zeros, load, mask_at_least, maximum, store, working_zeros

_TOLERANCE = 1e-3
_LEAST_CURVATURE = 1e-12
_MOST_STEPS_BETWEEN_SHRINKS = 1000
# The state has a column for each training row, those still active first.
#: Which row it is, its class as 1 or -1, its product with itself, and the bounds of its coefficient.
ROW, SIGN, DIAGONAL, FLOOR, CEILING = range(5)
#: Its coefficient, its sign minus its fitted value, and the part of that value from rows at their largest weight.
COEFFICIENT, RESIDUAL, CAPPED_FIT = range(5, 8)
#: 0 if it is active and its coefficient can move that way, else minus infinity. And its merit as a step's choice.
CAN_RISE, CAN_FALL, MERIT = range(8, 11)


def dual_coefficients(products: Array, positive: Array, weights: Array, costs: Sequence[float]) -> Array:
    """By (cost, row), above 0 for positive rows. `weights` multiply the cost, for the negative and the positive class.

    Of points at -1, 1 and 3, the first two support the margin, as far as the cost lets them:

    >>> points = np.array([-1.0, 1, 3])
    >>> dual_coefficients(np.outer(points, points), points > 0, np.ones(2), [0.25, 10]).tolist()
    [[-0.25, 0.25, 0.0], [-0.5, 0.5, 0.0]]
    """
    count, order = len(positive), np.argsort(positive, kind="stable")
    matrix, state = aligned_zeros((count, padded(count)), np.float32), aligned_zeros((MERIT + 1, padded(count)), float)
    coefficients, bounds = np.empty((len(costs), count)), np.outer(costs, weights)
    swaps = np.empty((count, 2), np.uint64)
    _solve_each(products, positive, np.arange(count), order, bounds, matrix, state, swaps, coefficients)
    return coefficients


@kernel
def _solve_each(
    products: Array,
    positive: Array,
    rows: Array,
    order: Array,
    bounds: Array,
    matrix: Array,
    state: Array,
    swaps: Array,
    out: Array,
) -> None:
    for cost in range(len(bounds)):
        state[:] = 0
        for column, row in enumerate(order):
            # LIBSVM puts the negative rows first, and gives them the sign 1.
            state[ROW, column], state[DIAGONAL, column] = row, products[row, row]
            state[SIGN, column] = state[RESIDUAL, column] = -1 if positive[row] else 1
            state[FLOOR, column] = -bounds[cost, 1] if positive[row] else 0
            state[CEILING, column] = 0 if positive[row] else bounds[cost, 0]
        gather(products, rows, order, matrix)
        _solve(matrix, state, swaps)
        for column in range(len(order)):
            out[cost, _row(column, state)] = 0 - state[COEFFICIENT, column]


@helper
def _row(column: int, state: Array) -> int:
    """The matrix's columns move with the state's, and its rows stay in place."""
    return int(state[ROW, column])


@helper
def _mark(column: int, is_active: bool, state: Array) -> None:
    coefficient = state[COEFFICIENT, column]
    state[CAN_RISE, column] = 0 if is_active & (coefficient < state[CEILING, column]) else -np.inf
    state[CAN_FALL, column] = 0 if is_active & (coefficient > state[FLOOR, column]) else -np.inf


@helper
def _last_with(merit: float, active: int, state: Array) -> int:
    like = working_zeros(state)
    for at in range((active - 1) // lanes(like) * lanes(like), -1, -lanes(like)):
        found = mask_at_least(load(state[MERIT], at, like), merit)
        if found:
            return at + MASK_LANES - 1 - leading_zeros(found)
    return 0


@helper
def _refit(first: Array, first_change: float, second: Array, second_change: float, active: int, state: Array) -> float:
    """Update the residuals after two coefficients have changed. Returns the highest among rows that can rise."""
    like = working_zeros(state)
    peaks = like - np.inf
    for at in range(0, active, lanes(like)):
        change = load(first, at, like) * first_change + load(second, at, like) * second_change
        residuals = load(state[RESIDUAL], at, like) - change
        store(state[RESIDUAL], at, residuals)
        merits = residuals + load(state[CAN_RISE], at, like)
        store(state[MERIT], at, merits)
        peaks = maximum(peaks, merits)
    return highest(peaks)


@helper
def _choose_pair(peak: float, active: int, matrix: Array, state: Array) -> tuple[int, int]:
    """The row with the peak residual, and its best partner, which is -1 if the active rows are at their optimum."""
    rising, like = _last_with(peak, active, state), working_zeros(state)
    products, diagonal = matrix[_row(rising, state)], state[DIAGONAL, rising]
    widest, best = like, like
    for at in range(0, active, lanes(like)):
        gaps = maximum(load(state[CAN_FALL], at, like) + peak - load(state[RESIDUAL], at, like), like)
        curvatures = load(state[DIAGONAL], at, like) + diagonal - load(products, at, like) * 2
        gains = gaps * gaps / maximum(curvatures, _LEAST_CURVATURE)
        store(state[MERIT], at, gains)
        widest, best = maximum(widest, gaps), maximum(best, gains)
    return rising, -1 if highest(widest) < _TOLERANCE else _last_with(highest(best), active, state)


@helper
def _move(column: int, coefficient: float, matrix: Array, state: Array) -> float:
    """Set a coefficient, and return its change."""
    before, cap = state[COEFFICIENT, column], state[FLOOR, column] + state[CEILING, column]
    state[COEFFICIENT, column] = coefficient
    _mark(column, True, state)
    if (abs(before) >= abs(cap)) != (abs(coefficient) >= abs(cap)):
        products, fit = matrix[_row(column, state)], state[CAPPED_FIT]
        change = cap if abs(coefficient) >= abs(cap) else -cap
        for other in range(len(fit)):
            fit[other] += change * products[other]
    return coefficient - before


@helper
def _step(rising: int, falling: int, active: int, matrix: Array, state: Array) -> float:
    """Move the pair to its optimum within its bounds. Returns the new peak residual."""
    first, second = matrix[_row(rising, state)], matrix[_row(falling, state)]
    curvature = state[DIAGONAL, rising] + state[DIAGONAL, falling] - 2 * first[falling]
    stride = (state[RESIDUAL, rising] - state[RESIDUAL, falling]) / max(curvature, _LEAST_CURVATURE)
    risen, fallen = state[COEFFICIENT, rising] + stride, state[COEFFICIENT, falling] - stride
    total = state[COEFFICIENT, rising] + state[COEFFICIENT, falling]
    ceiling, floor = state[CEILING, rising], state[FLOOR, falling]
    if total > ceiling + floor:
        if risen > ceiling:
            risen, fallen = ceiling, total - ceiling
    elif fallen < floor:
        risen, fallen = total - floor, floor
    rise, fall = _move(rising, risen, matrix, state), _move(falling, fallen, matrix, state)
    return _refit(first, rise, second, fall, active, state)


@helper
def _activate(active: int, matrix: Array, state: Array) -> float:
    """Make the first so many columns the active ones, and return their peak residual."""
    for column in range(state.shape[1]):
        _mark(column, column < active, state)
    return _refit(matrix[0], 0.0, matrix[0], 0.0, active, state)


@helper
def _catch_up(active: int, matrix: Array, state: Array) -> None:
    """Compute the residuals of the rows that were set aside."""
    residuals = state[RESIDUAL][active:]
    for column in range(len(residuals)):
        residuals[column] = state[SIGN, active + column] - state[CAPPED_FIT, active + column]
    for column in range(active):
        coefficient = state[COEFFICIENT, column]
        if coefficient > state[FLOOR, column] and coefficient < state[CEILING, column]:
            products = matrix[_row(column, state)][active:]
            for other in range(len(residuals)):
                residuals[other] -= coefficient * products[other]


@helper
def _is_settled(column: int, trough: float, peak: float, state: Array) -> bool:
    """Whether a row is at a bound, and no pair would move it from there."""
    coefficient, residual = state[COEFFICIENT, column], state[RESIDUAL, column]
    if coefficient >= state[CEILING, column]:
        return residual > peak
    return coefficient <= state[FLOOR, column] and residual < trough


@helper
def _swap_columns(table: Array, swaps: Array) -> None:
    for row in range(len(table)):
        for swap in range(len(swaps)):
            left, right = swaps[swap, 0], swaps[swap, 1]
            table[row, left], table[row, right] = table[row, right], table[row, left]


@helper
def _shrink(trough: float, peak: float, active: int, matrix: Array, state: Array, swaps: Array) -> int:
    """Move the settled rows behind the others, and return how many remain active."""
    column, swapped = 0, 0
    while column < active:
        if not _is_settled(column, trough, peak, state):
            column += 1
            continue
        active -= 1
        if not _is_settled(active, trough, peak, state):
            swaps[swapped, 0], swaps[swapped, 1] = column, active
            column, swapped = column + 1, swapped + 1
    _swap_columns(state, swaps[:swapped])
    _swap_columns(matrix, swaps[:swapped])
    return active


@helper
def _solve(matrix: Array, state: Array, swaps: Array) -> None:
    count = active = len(matrix)
    period = min(count, _MOST_STEPS_BETWEEN_SHRINKS)
    steps_left, is_close, peak = period, False, _activate(active, matrix, state)
    while True:
        if steps_left == 0:
            trough = np.inf
            for column in range(active):
                trough = min(trough, state[RESIDUAL, column] - state[CAN_FALL, column])
            if not is_close and peak - trough <= 10 * _TOLERANCE:
                # Once, near the end, every row is judged again.
                _catch_up(active, matrix, state)
                active, is_close = count, True
            active = _shrink(trough, peak, active, matrix, state, swaps)
            steps_left, peak = period, _activate(active, matrix, state)
        rising, falling = _choose_pair(peak, active, matrix, state)
        if falling >= 0:
            steps_left, peak = steps_left - 1, _step(rising, falling, active, matrix, state)
        elif active < count:
            _catch_up(active, matrix, state)
            active, steps_left, peak = count, 1, _activate(count, matrix, state)
        else:
            return
