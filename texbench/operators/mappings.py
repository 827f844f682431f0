"""Which bin each code falls in."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

import numpy as np

from texbench.arrays import Array

MappingName = Literal["u2", "riu2", "none"]


@dataclass(frozen=True, eq=False)
class Bins:
    """`of_code[code]` is the code's bin, or `size` for a code that is dropped.

    Its length is a power of 2. Where there are as many bins as codes, each code is its own bin.
    """

    of_code: Array
    size: int

    @cached_property
    def renumbered(self) -> "Bins":
        """For codes that are already the numbers of these bins."""
        return Bins(np.minimum(np.arange(1 << self.size.bit_length(), dtype=np.uint32), self.size), self.size)


@cache
def unmapped(size: int) -> Bins:
    codes = np.arange(1 << (size - 1).bit_length(), dtype=np.uint32)
    return Bins(np.minimum(codes, size), size)


@cache
def mapping(name: MappingName) -> Bins:
    """Bins for 8-bit codes. A uniform code changes between 0 and 1 at most twice around the circle."""
    if name == "none":
        return unmapped(256)
    codes = np.arange(256, dtype=np.uint8)
    uniform = np.bitwise_count(codes ^ (codes << 1 | codes >> 7)) <= 2
    if name == "u2":
        return Bins(np.where(uniform, np.cumsum(uniform) - 1, 58).astype(np.uint32), 58)
    return Bins(np.where(uniform, np.bitwise_count(codes), 9).astype(np.uint32), 10)
