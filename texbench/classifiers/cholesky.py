"""Symmetric positive definite systems, by LAPACK.

SciPy's own wrappers hold the GIL, and NumPy has no Cholesky inverse, so these call SciPy's Cython entry points.
"""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np
from numba.extending import get_cython_function_address

from texbench.arrays import Array
from texbench.jit import kernel

#: LAPACK sees a C matrix transposed, so its lower triangle is our upper one.
_OUR_UPPER = b"L"


def invert(matrix: Array) -> Array:
    """In place.

    >>> invert(np.array([[2.0, 1.0], [1.0, 1.0]])).round(9).tolist()
    [[1.0, -1.0], [-1.0, 2.0]]
    """
    size = ctypes.c_int(len(matrix))
    for name in ("dpotrf", "dpotri"):
        _call(name, size, matrix, size)
    _mirror(matrix)
    return matrix


def solve(matrix: Array, right: Array) -> Array:
    """The matrix is overwritten.

    >>> solve(np.array([[2.0, 1.0], [1.0, 1.0]]), np.array([[3.0], [2.0]])).round(9).tolist()
    [[1.0], [1.0]]
    """
    size, columns = ctypes.c_int(len(matrix)), np.array(right.T, float, order="C")
    _call("dposv", size, ctypes.c_int(len(columns)), matrix, size, columns, size)
    return columns.T


def _call(name: str, *arguments: Array | ctypes.c_int) -> None:
    status = ctypes.c_int()
    pointers = [
        ctypes.byref(value if isinstance(value, ctypes.c_int) else _first_number(value))
        for value in (*arguments, status)
    ]
    _routine(name)(_OUR_UPPER, *pointers)
    if status.value:
        raise np.linalg.LinAlgError(f"{name} failed with status {status.value}")


def _first_number(array: Array) -> ctypes.c_double:
    assert array.dtype == np.float64
    return ctypes.c_double.from_buffer(array.data)


@cache
def _routine(name: str) -> Callable[..., None]:
    return ctypes.CFUNCTYPE(None)(get_cython_function_address("scipy.linalg.cython_lapack", name))


@kernel
def _mirror(matrix: Array) -> None:
    # In tiles, so that columns are read from the cache.
    for start in range(0, len(matrix), 32):
        for row in range(start, len(matrix)):
            for column in range(start, min(start + 32, row)):
                matrix[row, column] = matrix[column, row]
