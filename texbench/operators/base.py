"""What an operator is."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from texbench.arrays import Array
from texbench.images.picture import Channel, Picture
from texbench.operators.training import Training
from texbench.options import Choice, Many, Name, Options

#: Long, and fitted rather than chosen: they are left to summary.json.
FITTED_CONSTANTS = {"beta", "range", "pairs"}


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

    @property
    def gives_counts(self) -> bool:
        """Or else real numbers."""
        raise NotImplementedError

    def blocks(self) -> dict[str, int]:
        """The name and the width of each block, in order."""
        raise NotImplementedError

    def describe(self) -> str:
        """For a methods section, after "Features were"."""
        raise NotImplementedError

    def parts(self) -> Mapping[str, "FeatureSource"]:
        """The operators and tables that its blocks come from, by the prefix of those blocks' names."""
        return {"": self}

    def fused_shares(self) -> dict[str, float]:
        """For a fusion, each member's weight before any evidence, by the folder of its blocks' names."""
        return {}

    def with_parts(self, change: Callable[[Any], "FeatureSource"]) -> "FeatureSource":
        """With each of those changed."""
        return change(self)

    def linked(self, entries: Sequence["FeatureSource"]) -> "FeatureSource":
        """Holding the other entries of the list that it names."""
        return self

    def suited(self, training: Training) -> Self:
        """A copy with the options filled in that follow from the kind of image, such as its channels."""
        return self

    def fitted(self, training: Training) -> Self:
        """A copy with every option that was left to the data filled in."""
        return self.suited(training)


class Operator(FeatureSource):
    """Turns one image into named blocks. It defines `count`, for histograms, or `measure`, for real numbers."""

    channels: Many[Choice[Channel]] = ()
    #: What a paper would call its features.
    long_name: ClassVar[str] = ""
    #: For each pixel and channel.
    nanoseconds: ClassVar[float] = 20
    #: Whether a plug-in can compare images whose levels stand for different values.
    any_scale: ClassVar[bool] = False

    def count(self, picture: Picture) -> Iterable[Array]:
        """The counts of all blocks, in order, as one or more arrays."""
        raise NotImplementedError

    def measure(self, picture: Picture) -> Iterable[Array]:
        """The real numbers of all blocks, in order, as one or more arrays."""
        raise NotImplementedError

    @property
    def gives_counts(self) -> bool:
        return type(self).measure is Operator.measure

    def check_ready(self) -> None:
        """Refuse, if something that it needs besides images cannot be had."""

    def seconds(self, pixels: int) -> float:
        """A rough figure for one picture, on one core."""
        return 2e-4 + 1e-9 * self.nanoseconds * pixels * len(self.channels)

    def support(self) -> int:
        """The side of the smallest image in which every block counts a pixel."""
        return 1

    def suited(self, training: Training) -> Self:
        return self.model_copy(update={"channels": self.channels or training.channels})

    def details(self) -> dict[str, Any]:
        """The options that a methods section states."""
        return self.model_dump(mode="json", exclude={"type", "name", *FITTED_CONSTANTS}, exclude_none=True)

    def describe(self) -> str:
        details = [
            f"{name} {'/'.join(map(str, value)) if isinstance(value, list) else value}"
            for name, value in self.details().items()
        ]
        kind = "histograms of " if self.gives_counts else ""
        return f"{kind}{self.long_name or self.type} ({self.name}: {', '.join(details)})"


def operators_in(sources: Iterable[FeatureSource]) -> list[Operator]:
    """Those that read images."""
    return [part for source in sources for part in source.parts().values() if isinstance(part, Operator)]
