"""Operators that depend on the grey levels themselves."""

from functools import lru_cache
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field

from texbench.arrays import Array
from texbench.images.picture import Picture
from texbench.images.scale import TOP_LEVEL, Scale
from texbench.operators.base import Operator
from texbench.operators.kernels import look_up
from texbench.operators.training import Training
from texbench.options import Choice


def _ascending(bounds: tuple[float, float]) -> tuple[float, float]:
    if not -1e15 < bounds[0] < bounds[1] < 1e15:
        raise ValueError("give [lowest, highest] grey values, the lowest first.")
    return bounds


GreyRange = Annotated[tuple[int | float, int | float], AfterValidator(_ascending)]


class RangedOperator(Operator):
    """An operator that needs to know which values are black and white."""

    range: GreyRange | None = None
    units: Choice[Literal["modality"]] | None = Field(
        None, description="Says that `range` is in DICOM's modality values, and that all images share their unit."
    )

    def fitted(self, training: Training) -> Self:
        operator = super().fitted(training)
        if self.range:
            return operator
        units = "modality" if training.depth > 8 else self.units
        return operator.model_copy(update={"range": training.grey_range(operator.channels), "units": units})

    @property
    def grey_range(self) -> tuple[float, float]:
        assert self.range is not None, "the operator must be fitted first"
        return self.range

    def quantised(self, picture: Picture, levels: int) -> Array:
        """The operator's channels, with its range cut into so many levels."""
        planes = picture.stack(self.channels)
        if (picture.depth, self.grey_range, levels) == (8, (0, 255), 256):
            return planes
        table = _level_table(picture.scale, *self.grey_range, levels)
        out = np.empty(planes.shape, table.dtype)
        look_up(table, planes.ravel(), out.ravel())
        return out


@lru_cache(maxsize=16, typed=True)
def _level_table(scale: Scale, lowest: float, highest: float, levels: int) -> Array:
    """The operator's level for each of a picture's.

    >>> _level_table(Scale(-1, 1), 0, 3, 2)[:6].tolist()
    [0, 0, 0, 1, 1, 1]
    """
    # From 0 to 255 there are 256 whole values. A range of fractions has no such extra one.
    width = highest - lowest + 1 if isinstance(highest - lowest, int) else highest - lowest
    values = np.clip(scale.value(np.arange(TOP_LEVEL + 1.0)), lowest, highest)
    # A value on the border of two levels must not fall below it through rounding.
    table = np.minimum((values - lowest) * levels / width + 1e-9, levels - 1)
    return table.astype(np.uint8 if levels <= 256 else np.uint16)
