"""One operator and classifier under one setting."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean, stdev

import numpy as np

from texbench.arrays import Array
from texbench.experiment.learning_curve import Point
from texbench.metrics import RATES, Level, Measure, Outcomes
from texbench.stats.intervals import Spread
from texbench.stats.predictive import predictive_interval, predictive_value
from texbench.stats.subgroups import Subgroup
from texbench.validation.rounds import Round, by_level
from texbench.validation.settings import Setting

KEY_COLUMNS = ("operator", "classifier", "protocol", "mode", "by", "inner_by", "folds", "test_set")
COUNT_COLUMNS = ("images", "patients")
FURTHER_MEASURES = ("ppv", "npv", "average_precision", "brier", "calibration_slope")
ENDS = ("_low", "_high")
NUMBER_COLUMNS = (
    *COUNT_COLUMNS,
    *RATES,
    *(rate + end for rate in RATES for end in ENDS),
    "p_permutation",
    *(f"patient_{rate}{end}" for rate in RATES for end in ("", *ENDS)),
    "sd_between_repeats",
    *(name + end for name in FURTHER_MEASURES for end in ("", *ENDS)),
)
DECIMALS = 6
#: How far either way an interval may reach, for `patients_needed`.
WANTED_REACH = 0.05


@dataclass(frozen=True, eq=False)
class Estimate:
    operator: str
    classifier: str
    setting: Setting
    #: The names of the blocks, of the tuned parameter and of a fusion's members, that the rounds' models refer to.
    blocks: Sequence[str]
    parameter: str
    members: Sequence[str]
    #: The cohort's rows that each round scored.
    rows: Array
    rounds: Sequence[Round]
    positive: int | None
    stated_prevalence: float | None
    #: Why the estimate is known to be too high; empty if it is not.
    optimistic: tuple[str, ...]
    spreads: Mapping[Measure, Spread] = field(default_factory=dict)
    #: Why some or all of its intervals are missing, where they were asked for.
    no_interval: str | None = None
    p_permutation: float | None = None
    subgroups: Sequence[Subgroup] = ()
    #: The same validation on fewer patients.
    smaller: Sequence[Point] = ()

    @property
    def key(self) -> dict[str, object]:
        return {"operator": self.operator, "classifier": self.classifier, **self.setting.key}

    @cached_property
    def levels(self) -> dict[Level, Outcomes]:
        """By image; and by patient or case, unless one of those has two labels."""
        return by_level(self.rounds)

    @property
    def outcomes(self) -> Outcomes:
        return self.levels["image"]

    @property
    def patients(self) -> int:
        return len(np.unique(self.outcomes.patients))

    @property
    def prevalence(self) -> float:
        """The one that PPV and NPV are for."""
        return self.stated_prevalence or float(np.mean(self.outcomes.labels == self.positive))

    @cached_property
    def measures(self) -> dict[Measure, float]:
        by_measure = (outcomes.measures(self.positive) for outcomes in self.levels.values())
        values = {measure: value for measures in by_measure for measure, value in measures.items()}
        for measure, right, other, share in self._predictive_values:
            values[measure] = predictive_value(values[right], values[other], share)
        return values

    @cached_property
    def bounds(self) -> dict[Measure, tuple[float, float]]:
        ends = {measure: spread.interval() for measure, spread in self.spreads.items()}
        for measure, right, other, share in self._predictive_values:
            if right in ends and other in ends and not math.isnan(self.measures[measure]):
                ends[measure] = predictive_interval(
                    (self.measures[right], *ends[right]), (self.measures[other], *ends[other]), share
                )
        return ends

    @property
    def _predictive_values(self) -> list[tuple[Measure, Measure, Measure, float]]:
        sensitivity, specificity = Measure("sensitivity"), Measure("specificity")
        return [
            (Measure("ppv"), sensitivity, specificity, self.prevalence),
            (Measure("npv"), specificity, sensitivity, 1 - self.prevalence),
        ]

    @property
    def rates(self) -> dict[str, float]:
        return {rate: self.measures[Measure(rate)] for rate in RATES}

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        return {rate: self.bounds[Measure(rate)] for rate in RATES if Measure(rate) in self.bounds}

    @cached_property
    def member_rates(self) -> dict[str, dict[str, float]]:
        """Each member's own rates, and its mean `weight` over the folds."""
        rates, by_round = {}, [repeat.scored.members for repeat in self.rounds]
        for index, name in enumerate(self.members):
            scores = np.concatenate([members[:, index] for members in by_round if members is not None]).round(DECIMALS)
            alone = replace(self.outcomes, predicted=scores.argmax(axis=1), scores=scores)
            weights = [model.members[index].weight for repeat in self.rounds for model in repeat.models]
            rates[name] = {"weight": fmean(weights), **alone.rates(self.positive)}
        return rates

    @property
    def learning_curve(self) -> list[Point]:
        return [*self.smaller, Point(self.patients, self.rates, {})] if self.smaller else []

    def patients_needed(self, rate: str = "balanced_accuracy") -> int | None:
        """For an interval of WANTED_REACH either way, if the rate, the class mix and the images a patient stay."""
        spread = self.spreads.get(Measure(rate))
        return math.ceil(self.patients * spread.growth_for(WANTED_REACH)) if spread else None

    @cached_property
    def numbers(self) -> dict[str, float]:
        """By column of results.csv. A number that has no meaning here is absent."""
        cells: dict[str, float] = {"images": len(self.rows), "patients": self.patients}
        for measure in (measure for measure in self.measures if measure.label is None):
            name = measure.rate if measure.level == "image" else f"patient_{measure.rate}"
            cells[name] = self.measures[measure]
            if measure in self.bounds:
                cells[f"{name}_low"], cells[f"{name}_high"] = self.bounds[measure]
        if self.p_permutation is not None:
            cells["p_permutation"] = self.p_permutation
        if len(self.rounds) > 1:
            cells["sd_between_repeats"] = stdev(repeat.outcomes.balanced_accuracy for repeat in self.rounds)
        return {name: cells[name] for name in NUMBER_COLUMNS if not math.isnan(cells.get(name, math.nan))}
