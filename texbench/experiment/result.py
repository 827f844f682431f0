"""What a run found."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from texbench.arrays import Array
from texbench.config import Config
from texbench.data.cohort import Cohort
from texbench.data.findings import Findings
from texbench.experiment.estimate import Estimate
from texbench.experiment.study import Study
from texbench.stats.comparisons import Difference
from texbench.stats.controls import Control
from texbench.validation.settings import Setting

#: More fold counts than this make a sweep, which is shown as a curve and not row by row.
_MOST_LISTED_FOLD_COUNTS = 4
#: A test set's rate has collapsed if it falls by the first and its interval leaves no doubt, or by the second.
_SURE_FALL, _LARGE_FALL = 0.1, 0.2


@dataclass(frozen=True)
class Comparison:
    rate: str
    difference: Difference[Estimate]


@dataclass(frozen=True)
class Baseline:
    """A method's rate less that of the `colour` control. Holm's correction is over the methods."""

    estimate: Estimate
    rate: str
    value: float
    low: float
    high: float
    p: float
    p_holm: float


@dataclass(frozen=True)
class Collapse:
    estimate: Estimate
    rate: str
    #: The rate by cross-validation.
    internal: float


@dataclass(frozen=True)
class Frozen:
    """The stored model that `evaluate` scored. Its training rows are not in the cohort."""

    name: str
    training_images: int
    #: By rate, as cross-validation estimated them when it was fitted.
    internal: Mapping[str, float]


@dataclass(frozen=True)
class Result:
    study: Study
    estimates: Sequence[Estimate]
    comparisons: Sequence[Comparison]
    #: By the setting whose folds they ran through: one cross-validation, and then each test set.
    controls_under: Mapping[Setting, Sequence[Control]]
    baselines: Sequence[Baseline]
    #: By test set: which of its rows are unlike the training images.
    unfamiliar: Mapping[str, Array] = field(default_factory=dict)
    frozen: Frozen | None = None

    @property
    def controls(self) -> list[Control]:
        return [control for controls in self.controls_under.values() for control in controls]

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
        """Those that get figures and tables of their own: one for each test set, and one cross-validation."""
        ranked = [*self.sound_settings, *self.settings]
        tests = [next(setting for setting in ranked if setting.test_set == name) for name in self.test_sets]
        return tests + [setting for setting in ranked if not setting.is_test][:1]

    @property
    def test_sets(self) -> list[str]:
        """Those that were scored."""
        return list(dict.fromkeys(setting.test_set for setting in self.settings if setting.test_set))

    @cached_property
    def collapses(self) -> list[Collapse]:
        tested = [estimate for setting in self.main_settings if setting.is_test for estimate in self.under(setting)]
        collapses = []
        for estimate in tested:
            for rate, internal in self._internal_rates(estimate).items():
                fall, high = internal - estimate.rates[rate], estimate.intervals.get(rate, (0, 1))[1]
                if fall >= _LARGE_FALL or (fall >= _SURE_FALL and high < internal):
                    collapses.append(Collapse(estimate, rate, internal))
        return collapses

    def _internal_rates(self, estimate: Estimate) -> Mapping[str, float]:
        if self.frozen:
            return self.frozen.internal
        for other in self.find(operator=estimate.operator, classifier=estimate.classifier, test_set=None):
            if not other.optimistic:
                return {rate: other.rates[rate] for rate in ("auc", "balanced_accuracy")}
        return {}

    @cached_property
    def sweeps(self) -> list[list[Setting]]:
        """The k-fold settings, gathered where they differ only in their number of folds."""
        alike = defaultdict(list)
        for setting in sorted(self.settings, key=lambda setting: setting.folds or 0):
            if setting.folds:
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
