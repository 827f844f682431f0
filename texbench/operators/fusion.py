"""An entry of `operators` whose members are each classified on their own, and whose scores are then added."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field

from texbench.errors import joined
from texbench.operators.base import FeatureSource
from texbench.operators.clbp import Clbp
from texbench.operators.composite import Composite
from texbench.operators.covariance import Covariance
from texbench.operators.histogram import Histogram
from texbench.operators.lbp import Elbp, Eltp, RingOperator
from texbench.operators.network import Network
from texbench.operators.training import Training
from texbench.options import listed_or_off

#: The 58 bins of a pattern's histogram then hold nearly a thousand pixels each, on average.
ENOUGH_PIXELS = 50_000


def default_members() -> tuple[FeatureSource, ...]:
    members = Elbp(), Eltp(), Clbp(mapping="riu2"), Covariance(), Histogram()
    return tuple(member.model_copy(update={"enough_pixels": ENOUGH_PIXELS}) for member in members)


class Fusion(Composite):
    type: Literal["fusion"] = "fusion"
    of: Annotated[tuple[str, ...], BeforeValidator(listed_or_off)] = Field((), description="Default: its own members.")

    def linked(self, entries: Sequence[FeatureSource]) -> FeatureSource:
        if not (self.of or self.members):
            return self.model_copy(update={"members": default_members()})
        # So that `of: [fusion, network]` needs neither in the list.
        return super().linked([*entries, Fusion(), Network()])

    def suited(self, training: Training) -> Self:
        fusion = super().suited(training)
        return fusion.model_copy(
            update={"members": tuple(_to_size(member, training.side) for member in fusion.members)}
        )

    def fused_shares(self) -> dict[str, float]:
        return {
            "/".join([member.name, name] if name else [member.name]): share / len(self.members)
            for member in self.members
            for name, share in (member.fused_shares() or {"": 1.0}).items()
        }

    def describe(self) -> str:
        return (
            f"a fusion ({self.name}) of {joined((member.describe() for member in self.members), ';')}. Each member was "
            "classified on its own, and their standardised scores were added with non-negative weights, fitted on each "
            "fold's inner scores and shrunk toward equal"
        )


def _to_size(member: FeatureSource, side: int) -> FeatureSource:
    """Without the scales that the smallest training image has little room for, unless the config asks for them."""
    if not isinstance(member, RingOperator) or "scales" in member.model_fields_set:
        return member
    scales = tuple(scale for scale in member.scales if 2 * member.stencil(scale).support <= side)
    return member.model_copy(update={"scales": scales or member.scales[:1]})
