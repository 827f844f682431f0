"""The array type used in annotations, and numbering of groups."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def numbered(keys: Iterable[Hashable]) -> Array:
    """Number keys by first appearance, so that what they are called changes nothing."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def crosstab(rows: Array, columns: Array, shape: tuple[int, int]) -> Array:
    """How often each (row, column) pair occurs."""
    return np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1]).reshape(shape)
