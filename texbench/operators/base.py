"""What an operator is."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from texbench.arrays import Array
from texbench.data.picture import Channel, Moments, Picture
from texbench.options import Choice, Many, Name, Options


def _ascending(bounds: tuple[int, int]) -> tuple[int, int]:
    if not 0 <= bounds[0] < bounds[1] <= 65535:
        raise ValueError("give [lowest, highest] grey levels from 0 to 65535, the lowest first.")
    return bounds


GreyRange = Annotated[tuple[int, int], AfterValidator(_ascending)]


@dataclass(frozen=True)
class Training:
    """What constants may be fitted on: statistics of the training images, and no label."""

    depth: int
    channels: tuple[Channel, ...]
    images: Sequence[Mapping[Channel, Moments]]
    seed: int = 0

    def grey_range(self, channels: Sequence[Channel]) -> tuple[int, int]:
        if self.depth == 8:
            return 0, 255
        moments = [image[channel] for image in self.images for channel in channels]
        lowest = min(min(each.lowest for each in moments), 65534)
        return lowest, max(max(each.highest for each in moments), lowest + 1)

    def mean_deviation(self, channel: Channel) -> float:
        return math.fsum(image[channel].deviation for image in self.images) / len(self.images)


class FeatureSource(Options):
    """An entry of the config's `operators`."""

    type: str
    name: Name = Field("", description="What the results call it. Default: its type.")

    @model_validator(mode="before")
    @classmethod
    def _named_after_type(cls, fields: Any) -> Any:
        if isinstance(fields, dict):
            return {"name": fields.get("type", cls.model_fields["type"].default), **fields}
        return fields


class Operator(FeatureSource):
    """Turns one image into named blocks, each a histogram of integer counts."""

    channels: Many[Choice[Channel]] = ()

    def blocks(self) -> dict[str, int]:
        """The name and the number of bins of each block, in order."""
        raise NotImplementedError

    def count(self, picture: Picture) -> Iterable[Array]:
        """The counts of all blocks, in order, as one or more arrays."""
        raise NotImplementedError

    def support(self) -> int:
        """The side of the smallest image in which every block counts a pixel."""
        return 1

    def needs_training(self, depth: int) -> bool:
        """Whether `fitted` reads `Training.images`."""
        return False

    def fitted(self, training: Training) -> Self:
        """A copy with every option that was left to the data filled in."""
        return self.model_copy(update={"channels": self.channels or training.channels})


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
