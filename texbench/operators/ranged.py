"""Operators that depend on the grey levels themselves."""

from typing import Annotated, Self

from pydantic import AfterValidator

from texbench.operators.base import Operator
from texbench.operators.training import Training


def _ascending(bounds: tuple[int, int]) -> tuple[int, int]:
    if not 0 <= bounds[0] < bounds[1] <= 65535:
        raise ValueError("give [lowest, highest] grey levels from 0 to 65535, the lowest first.")
    return bounds


GreyRange = Annotated[tuple[int, int], AfterValidator(_ascending)]


class RangedOperator(Operator):
    """An operator that needs to know which grey levels are black and white."""

    range: GreyRange | None = None

    def needs_training(self, depth: int) -> bool:
        return self.range is None and depth > 8

    def fitted(self, training: Training) -> Self:
        operator = super().fitted(training)
        return operator.model_copy(update={"range": self.range or training.grey_range(operator.channels)})

    @property
    def grey_range(self) -> tuple[int, int]:
        assert self.range is not None, "the operator must be fitted first"
        return self.range
