"""The compiled loops of exact hold-out.

With G the inverse of a ridge system and A = GY, a fit without the rows i misses their targets by inv(G_ii) A_i. Taking
those rows out turns G into G - G_.i inv(G_ii) G_i., and the inner loop needs only each unit's diagonal block of that.
So one inverse serves every outer and inner fold.
"""

from typing import NamedTuple

import numpy as np

from texbench.arrays import Array
from texbench.classifiers.matrix_kernels import dot
from texbench.jit import float_helper, float_kernel


class Scratch(NamedTuple):
    #: The rows of a fold and of a unit, and the Cholesky factor of either's block.
    fold_rows: Array
    unit_rows: Array
    factor: Array
    #: The fold's rows of G and of A, divided by its factor; and the first of those, transposed.
    coupling: Array
    fold_misses: Array
    coupling_by_row: Array
    unit_misses: Array
    #: Sums of the targets: without the fold, and without the unit too.
    fold_totals: Array
    unit_totals: Array


def new_scratch(rows: int, columns: int, largest_fold: int, largest_unit: int) -> Scratch:
    largest = max(largest_fold, largest_unit)
    return Scratch(
        fold_rows=np.zeros(largest_fold, np.int64),
        unit_rows=np.zeros(largest_unit, np.int64),
        factor=np.zeros((largest, largest)),
        coupling=np.zeros((largest_fold, rows)),
        fold_misses=np.zeros((largest_fold, columns)),
        coupling_by_row=np.zeros((rows, largest_fold)),
        unit_misses=np.zeros((largest_unit, columns)),
        fold_totals=np.zeros(columns),
        unit_totals=np.zeros(columns),
    )


@float_helper
def _subtract_rows(out: Array, row: int, weights: Array, weight_row: int, source: Array, count: int) -> None:
    """out[row] -= weights[weight_row, :count] @ source[:count]"""
    if out.shape[1] == 1:
        total = 0.0
        for other in range(count):
            total += weights[weight_row, other] * source[other, 0]
        out[row, 0] -= total
        return
    # Four rows at a time, so that the sums stay in registers.
    for other in range(0, count - 3, 4):
        a, b = weights[weight_row, other], weights[weight_row, other + 1]
        c, d = weights[weight_row, other + 2], weights[weight_row, other + 3]
        target, first, second, third, fourth = (
            out[row],
            source[other],
            source[other + 1],
            source[other + 2],
            source[other + 3],
        )
        for column in range(len(target)):
            target[column] -= a * first[column] + b * second[column] + c * third[column] + d * fourth[column]
    for other in range(count - count % 4, count):
        a, target, first = weights[weight_row, other], out[row], source[other]
        for column in range(len(target)):
            target[column] -= a * first[column]


@float_helper
def _factorise(inverse: Array, rows: Array, size: int, coupling_by_row: Array, removed: int, factor: Array) -> None:
    """Cholesky's factor of these rows' block, once `removed` rows are out. Its diagonal holds reciprocals."""
    for first in range(size):
        for second in range(first + 1):
            one, other = np.uint64(rows[first]), np.uint64(rows[second])
            entry = inverse[one, other] - dot(coupling_by_row, one, coupling_by_row, other, removed)
            entry -= dot(factor, first, factor, second, second)
            factor[first, second] = entry * factor[second, second] if second < first else 1 / np.sqrt(entry)


@float_helper
def _divide(factor: Array, size: int, rows: Array) -> None:
    for row in range(size):
        _subtract_rows(rows, row, factor, row, rows, row)
        for column in range(rows.shape[1]):
            rows[row, column] *= factor[row, row]


@float_helper
def _write_lifts(
    factor: Array, rows: Array, size: int, misses: Array, targets: Array, totals: Array, training: int, out: Array
) -> None:
    """Finish solving for the misses, and write each fitted value less the mean of the training targets."""
    for place in range(size - 1, -1, -1):
        row = np.uint64(rows[place])
        for column in range(misses.shape[1]):
            misses[place, column] *= factor[place, place]
            out[row, column] = targets[row, column] - misses[place, column] - totals[column] / training
        for earlier in range(place):
            for column in range(misses.shape[1]):
                misses[earlier, column] -= factor[place, earlier] * misses[place, column]


@float_helper
def _gather(
    rows: Array, size: int, solution: Array, targets: Array, before: Array, misses: Array, totals: Array
) -> None:
    """The rows' part of the solution, and the totals that are left without them."""
    for column in range(len(totals)):
        totals[column] = before[column]
    for place in range(size):
        row = np.uint64(rows[place])
        for column in range(len(totals)):
            misses[place, column] = solution[row, column]
            totals[column] -= targets[row, column]


@float_kernel
def nested_lifts(
    inverse: Array,
    solution: Array,
    targets: Array,
    totals: Array,
    held_out_by: Array,
    by_unit: Array,
    unit_starts: Array,
    scratch: Scratch,
    out: Array,
) -> None:
    """out[fold, row] is the lift of a fit without the fold, and without the row's own unit if the row trains."""
    fold_rows, unit_rows, factor, coupling, fold_misses, coupling_by_row, unit_misses, fold_totals, unit_totals = (
        scratch
    )
    for fold in range(len(out)):
        held, lifts = 0, out[fold]
        for row in range(len(inverse)):
            if held_out_by[row] == fold:
                fold_rows[held] = row
                for column in range(len(inverse)):
                    coupling[held, column] = inverse[row, column]
                held += 1
        _factorise(inverse, fold_rows, held, coupling_by_row, 0, factor)
        _gather(fold_rows, held, solution, targets, totals, fold_misses, fold_totals)
        _divide(factor, held, fold_misses)
        _divide(factor, held, coupling)
        for row in range(len(inverse)):
            for place in range(held):
                coupling_by_row[row, place] = coupling[place, row]
        for unit in range(len(unit_starts) - 1):
            size = 0
            for place in range(unit_starts[unit], unit_starts[unit + 1]):
                if held_out_by[np.uint64(by_unit[place])] != fold:
                    unit_rows[size] = by_unit[place]
                    size += 1
            if not 0 < size < len(inverse) - held:
                continue
            _factorise(inverse, unit_rows, size, coupling_by_row, held, factor)
            _gather(unit_rows, size, solution, targets, fold_totals, unit_misses, unit_totals)
            for place in range(size):
                _subtract_rows(unit_misses, place, coupling_by_row, unit_rows[place], fold_misses, held)
            _divide(factor, size, unit_misses)
            _write_lifts(factor, unit_rows, size, unit_misses, targets, unit_totals, len(inverse) - held - size, lifts)
        _factorise(inverse, fold_rows, held, coupling_by_row, 0, factor)
        _write_lifts(factor, fold_rows, held, fold_misses, targets, fold_totals, len(inverse) - held, lifts)
