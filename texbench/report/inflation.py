"""How much of an optimistic estimate is patient leakage, and how much is selection overfit."""

from dataclasses import dataclass, replace

from texbench.experiment.estimate import Estimate
from texbench.experiment.result import Result
from texbench.validation.settings import LEAKAGE, OVERFIT

RATE = "balanced_accuracy"


@dataclass(frozen=True)
class Rise:
    cause: str
    lower: Estimate
    upper: Estimate

    @property
    def points(self) -> float:
        return 100 * (self.upper.rates[RATE] - self.lower.rates[RATE])


def rises(result: Result, estimate: Estimate) -> list[Rise]:
    """The steps up to an estimate from the same method's sound cross-validation, as far as the run has them."""
    others = [
        other
        for other in result.find(operator=estimate.operator, classifier=estimate.classifier, mode="inner")
        if not other.setting.is_test
    ]
    steps, nested = [], estimate
    if OVERFIT in estimate.optimistic:
        twins = [other for other in others if replace(other.setting, mode="outer", inner_by=None) == estimate.setting]
        if not twins:
            return []
        nested = twins[0]
        steps.append(Rise(OVERFIT, nested, estimate))
    sound = [other for other in others if not other.optimistic]
    if LEAKAGE in estimate.optimistic and sound:
        base = min(sound, key=lambda other: other.setting.inner_by != nested.setting.inner_by)
        steps.append(Rise(LEAKAGE, base, nested))
    return steps
