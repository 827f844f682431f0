"""Entries of `operators` that are made of other entries."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, SerializeAsAny, ValidationInfo

from texbench.errors import joined, suggest
from texbench.operators.base import FeatureSource
from texbench.operators.training import Training
from texbench.options import Many, typed
from texbench.text import folded


def _member(value: Any, info: ValidationInfo) -> Any:
    # The registry lists this module's classes.
    from texbench.operators import operator_types

    return typed(value, info, operator_types)


Member = Annotated[SerializeAsAny[FeatureSource], PlainValidator(_member, json_schema_input_type=Any)]


class Composite(FeatureSource):
    of: Many[str]
    members: tuple[Member, ...] = Field((), description="What `of` names, as a run fills it in.")

    @property
    def gives_counts(self) -> bool:
        return all(member.gives_counts for member in self.members)

    def blocks(self) -> dict[str, int]:
        return {prefix + name: width for prefix, part in self.parts().items() for name, width in part.blocks().items()}

    def parts(self) -> Mapping[str, FeatureSource]:
        return {f"{member.name}/{prefix}": part for member in self.members for prefix, part in member.parts().items()}

    def with_parts(self, change: Callable[[Any], FeatureSource]) -> FeatureSource:
        return self.model_copy(update={"members": tuple(member.with_parts(change) for member in self.members)})

    def linked(self, entries: Sequence[FeatureSource]) -> FeatureSource:
        # Without itself in the list, entries that name each other end in an error, not in a loop.
        others = [entry for entry in entries if entry is not self]
        members = tuple(
            member.linked(others) for member in self.members or [self._named(name, others) for name in self.of]
        )
        if len({folded(member.name) for member in members}) < len(members):
            raise ValueError(f"{self.type} {self.name}: two of its members have one name. Keep one, or rename it.")
        return self.model_copy(update={"members": members})

    def suited(self, training: Training) -> Self:
        return self.model_copy(update={"members": tuple(member.suited(training) for member in self.members)})

    def fitted(self, training: Training) -> Self:
        return self.model_copy(update={"members": tuple(member.fitted(training) for member in self.members)})

    def _named(self, name: str, entries: Sequence[FeatureSource]) -> FeatureSource:
        for entry in entries:
            if folded(entry.name) == folded(name):
                return entry
        cause = f"no other operator is called {name!r}"
        raise ValueError(f"{self.type} {self.name}: {cause}. {suggest(name, (entry.name for entry in entries))}")


class Union(Composite):
    """The blocks of other entries together."""

    type: Literal["union"] = "union"

    def describe(self) -> str:
        return f"{joined(self.of)} together ({self.name})"
