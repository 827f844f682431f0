"""Values that are negative, fractional or large, held exactly as 16-bit grey levels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from texbench.arrays import Array
from texbench.errors import UserError

TOP_LEVEL = 2**16 - 1
#: The level of the value 0, in an image that has negative values.
SIGNED_OFFSET = 2**15


@dataclass(frozen=True)
class Scale:
    """A grey level stands for the value `zero + step * level`. Both are ints if all values are whole."""

    zero: int | float = 0
    step: int | float = 1

    def value(self, level: Any) -> Any:
        return self.zero + self.step * level


#: Each level is its own value, as in a PNG.
PLAIN = Scale()


def as_levels(values: Array, unit: float, file: object) -> tuple[Array, Scale]:
    """Levels and their scale, for values that lie whole multiples of `unit` apart.

    Both follow from the values alone, so that the way in which a file stores them changes no feature.

    >>> as_levels(np.array([10, 30]), 2, "a")
    (array([10, 30], dtype=uint16), Scale(zero=0, step=1))
    >>> as_levels(np.array([-0.5, 0.0, 1.0]), 0.25, "a")
    (array([0, 1, 3], dtype=uint16), Scale(zero=-0.5, step=0.5))
    """
    rounded = np.rint(values)
    whole = bool(np.abs(values - rounded).max() < 1e-6 * min(unit, 1))
    if whole:
        lowest, highest = int(rounded.min()), int(rounded.max())
        for zero in (0, -SIGNED_OFFSET, lowest):
            if zero <= lowest and highest - zero <= TOP_LEVEL:
                return (rounded - np.float64(zero)).astype(np.uint16), Scale(zero)
    least = float(values.min())
    units = np.rint((values - least) / unit).astype(np.int64)
    common = int(np.gcd.reduce(units, axis=None)) or 1
    if units.max() // common > TOP_LEVEL:
        raise UserError(f"{file}: its values do not fit 16 bits. Export it as a 16-bit PNG or TIFF.")
    tidy = round if whole else _without_rounding_error
    return (units // common).astype(np.uint16), Scale(tidy(least), tidy(unit * common))


def _without_rounding_error(number: float) -> float:
    return float(f"{number:.12g}")
