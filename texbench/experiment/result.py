"""What a run found."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean, stdev

import numpy as np

from texbench.arrays import Array
from texbench.config import Config
from texbench.data.cohort import Cohort
from texbench.data.findings import Findings
from texbench.experiment.study import Study
from texbench.metrics import RATES, Measure, Outcomes
from texbench.stats.comparisons import Difference
from texbench.stats.controls import Control
from texbench.stats.intervals import Spread
from texbench.validation.rounds import Round, pooled
from texbench.validation.settings import Setting

KEY_COLUMNS = ("operator", "classifier", "protocol", "mode", "by", "inner_by", "folds")
COUNT_COLUMNS = ("images", "patients")
_ENDS = ("_low", "_high")
NUMBER_COLUMNS = (
    *COUNT_COLUMNS,
    *RATES,
    *(rate + end for rate in RATES for end in _ENDS),
    "p_permutation",
    *(f"patient_{rate}{end}" for rate in RATES for end in ("", *_ENDS)),
    "sd_between_repeats",
)
DECIMALS = 6
#: More fold counts than this make a sweep, which is shown as a curve and not row by row.
_MOST_LISTED_FOLD_COUNTS = 4


@dataclass(frozen=True, eq=False)
class Estimate:
    """One operator and classifier under one setting."""

    operator: str
    classifier: str
    setting: Setting
    #: The names of the blocks, and of the tuned parameter, that the rounds' models refer to.
    blocks: Sequence[str]
    parameter: str
    #: Of a fusion.
    members: Sequence[str]
    #: The cohort's rows that each round scored.
    rows: Array
    rounds: Sequence[Round]
    positive: int | None
    #: Why the estimate is known to be too high; empty if it is not.
    optimistic: tuple[str, ...]
    spreads: Mapping[Measure, Spread] = field(default_factory=dict)
    #: Why a sound estimate has no interval, where one was asked for.
    no_interval: str | None = None
    p_permutation: float | None = None

    @property
    def key(self) -> dict[str, object]:
        return {"operator": self.operator, "classifier": self.classifier, **self.setting.key}

    @cached_property
    def outcomes(self) -> Outcomes:
        return pooled(self.rounds)

    @cached_property
    def measures(self) -> dict[Measure, float]:
        return self.outcomes.measures(self.positive)

    @cached_property
    def bounds(self) -> dict[Measure, tuple[float, float]]:
        return {measure: spread.interval() for measure, spread in self.spreads.items()}

    @property
    def rates(self) -> dict[str, float]:
        return {rate: self.measures[Measure(rate)] for rate in RATES}

    @cached_property
    def member_rates(self) -> dict[str, dict[str, float]]:
        """Each member's own rates, and its mean `weight` over the folds."""
        found = {}
        for index, name in enumerate(self.members):
            scores = np.concatenate([repeat.members[:, index] for repeat in self.rounds if repeat.members is not None])
            own = replace(self.outcomes, predicted=scores.argmax(axis=1), scores=scores)
            weights = [model.members[index].weight for repeat in self.rounds for model in repeat.models]
            found[name] = {"weight": fmean(weights), **own.rates(self.positive)}
        return found

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        return {rate: self.bounds[Measure(rate)] for rate in RATES if Measure(rate) in self.bounds}

    @cached_property
    def numbers(self) -> dict[str, float]:
        """By column of results.csv. A number that has no meaning here is absent."""
        found = {"images": len(self.rows), "patients": len(set(self.outcomes.patients.tolist())), **self.rates}
        found |= {f"patient_{rate}": self.measures.get(Measure(rate, "patient"), math.nan) for rate in RATES}
        for measure, bounds in self.bounds.items():
            if measure.label is None:
                name = measure.rate if measure.level == "image" else f"patient_{measure.rate}"
                found |= {name + end: bound for end, bound in zip(_ENDS, bounds, strict=True)}
        if self.p_permutation is not None:
            found["p_permutation"] = self.p_permutation
        if len(self.rounds) > 1:
            found["sd_between_repeats"] = stdev(
                repeat.outcomes.rates(None)["balanced_accuracy"] for repeat in self.rounds
            )
        return {name: found[name] for name in NUMBER_COLUMNS if not math.isnan(found.get(name, math.nan))}


@dataclass(frozen=True)
class Comparison:
    rate: str
    difference: Difference[Estimate]


@dataclass(frozen=True)
class Result:
    study: Study
    estimates: Sequence[Estimate]
    comparisons: Sequence[Comparison]
    controls: Sequence[Control]
    #: Whose folds the controls ran through.
    control_setting: Setting | None

    @property
    def config(self) -> Config:
        return self.study.config

    @property
    def cohort(self) -> Cohort:
        return self.study.cohort

    @property
    def findings(self) -> Findings:
        return self.study.findings

    @property
    def simulated(self) -> bool:
        return self.findings.simulated

    @property
    def warnings(self) -> list[str]:
        return self.findings.warnings

    @property
    def methods(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys((estimate.operator, estimate.classifier) for estimate in self.estimates))

    def method_title(self, estimate: Estimate) -> str:
        return estimate.operator if len(self.config.classifier) == 1 else f"{estimate.operator} + {estimate.classifier}"

    def under(self, setting: Setting) -> list[Estimate]:
        return [estimate for estimate in self.estimates if estimate.setting == setting]

    @cached_property
    def settings(self) -> list[Setting]:
        return list(dict.fromkeys(estimate.setting for estimate in self.estimates))

    def sound_under(self, setting: Setting) -> list[Estimate]:
        return [estimate for estimate in self.under(setting) if not estimate.optimistic]

    @cached_property
    def sound_settings(self) -> list[Setting]:
        return [setting for setting in self.settings if self.sound_under(setting)]

    @cached_property
    def main_settings(self) -> list[Setting]:
        """Those that get figures and tables of their own: one for the test set, and one cross-validation."""
        ranked = [*self.sound_settings, *self.settings]
        tests = [setting for setting in ranked if setting.is_test]
        others = [setting for setting in ranked if not setting.is_test]
        return tests[:1] + others[:1]

    @cached_property
    def sweeps(self) -> list[list[Setting]]:
        """The k-fold settings, gathered where they differ only in their number of folds."""
        alike = defaultdict(list)
        for setting in sorted(
            (setting for setting in self.settings if setting.folds), key=lambda setting: setting.folds or 0
        ):
            alike[replace(setting, folds=None)].append(setting)
        return list(alike.values())

    @cached_property
    def listed_settings(self) -> list[Setting]:
        swept = {setting for sweep in self.sweeps if len(sweep) > _MOST_LISTED_FOLD_COUNTS for setting in sweep}
        return [setting for setting in self.settings if setting not in swept or setting in self.main_settings]

    def find(self, **key: object) -> list[Estimate]:
        """The estimates whose key columns have these values, such as `find(operator="lbp", protocol="lopo")`."""
        return [
            estimate for estimate in self.estimates if all(estimate.key[name] == value for name, value in key.items())
        ]
