"""Compiled loops over matrices that several classifiers share."""

from typing import Any

import numpy as np

from texbench.arrays import Array
from texbench.jit import float_helper, kernel


@float_helper
def dot(left: Array, first: Any, right: Array, second: Any, length: int) -> float:
    """Of the first `length` items of a row of each. Not BLAS, whose sums depend on how many rows it is given."""
    total = 0.0
    for column in range(length):
        total += left[first, column] * right[second, column]
    return total


@kernel
def gather(matrix: Array, rows: Array, columns: Array, out: Array) -> None:
    for row in range(len(rows)):
        source, target = matrix[rows[row]], out[row]
        for column in range(len(columns)):
            target[column] = source[np.uint64(columns[column])]
