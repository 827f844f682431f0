"""The array type used in annotations, and numbering of groups."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_CACHE_LINE = 64


def numbered(keys: Iterable[Hashable]) -> Array:
    """Number keys by first appearance, so that what they are called changes nothing."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def crosstab(rows: Array, columns: Array, shape: tuple[int, int]) -> Array:
    """How often each (row, column) pair occurs."""
    return np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1]).reshape(shape)


def aligned_zeros(shape: tuple[int, ...], kind: Any) -> Array:
    """They start on a line of the CPU's cache. In NumPy's own arrays, every other vector straddles two lines."""
    size = math.prod(shape) * np.dtype(kind).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(kind).reshape(shape)
