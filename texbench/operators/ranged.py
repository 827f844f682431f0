"""Operators that depend on the grey levels themselves."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field

from texbench.operators.base import Operator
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
