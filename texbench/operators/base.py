"""What an operator is."""

from collections.abc import Iterable
from typing import Any, Self

from pydantic import Field, model_validator

from texbench.arrays import Array
from texbench.images.picture import Channel, Picture
from texbench.operators.training import Training
from texbench.options import Choice, Many, Name, Options


class FeatureSource(Options):
    """An entry of the config's `operators`."""

    type: str
    name: Name = Field("", description="What the results call it. Default: its type.")

    @model_validator(mode="before")
    @classmethod
    def _named_after_type(cls, fields: Any) -> Any:
        if isinstance(fields, dict):
            declared = cls.model_fields["type"]
            kind = fields.get("type", cls.__name__.lower() if declared.is_required() else declared.default)
            return {"type": kind, "name": kind, **fields}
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
