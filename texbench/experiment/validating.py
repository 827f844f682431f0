"""The validations of one operator with one classifier, as tasks that any worker can run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from texbench.classifiers.base import Classifier, Learner
from texbench.data.cohort import Groups
from texbench.features.matrices import Features
from texbench.metrics import Measure
from texbench.stats.resampling import half, permuted_labels
from texbench.validation.modes import Round, cross_validate, fit, make_folds, pooled, score_distinct
from texbench.validation.protocols import Setting
from texbench.validation.selection import Selection

LEAKAGE, OVERFIT = "patient leakage", "selection overfit"


@dataclass(frozen=True)
class Method:
    """A learner on the training rows, and the test rows if there are any."""

    learner: Learner
    selection: Selection
    train: Groups
    test: Groups
    test_features: Features | None
    positive: int | None
    seed: int

    def validate(self, setting: Setting) -> list[Round]:
        if setting.protocol == "distinct":
            assert setting.inner_by and self.test_features is not None
            model = fit(self.learner, self.train, setting.inner_by, self.selection, self.seed)
            return [score_distinct(self.learner, self.train, model, self.test, self.test_features)]
        folds = (make_folds(self.train, setting, self.seed, repeat) for repeat in range(setting.repeats))
        return [
            cross_validate(self.learner, self.train, each, setting.inner_by, self.selection, self.seed)
            for each in folds
        ]

    def measures(self, setting: Setting) -> dict[Measure, float]:
        return pooled(self.validate(setting)).measures(self.positive)

    def halved(self, halving: int, side: int) -> "Method":
        rows = half(self.train, self.seed, halving, side)
        return replace(self, learner=self.learner.take(rows), train=self.train.take(rows))

    def permuted(self, permutation: int) -> "Method":
        train, test = (
            replace(each, labels=permuted_labels(each, self.seed, 2 * permutation + index)) if len(each) else each
            for index, each in enumerate((self.train, self.test))
        )
        return replace(self, train=train, test=test)


@dataclass(frozen=True)
class Task:
    """The validation itself, or the same again on one of the halves or with one permutation of the labels."""

    method: Method
    setting: Setting
    kind: Literal["estimate", "half", "permutation"]
    index: int = 0

    def run(self) -> Sequence[Round] | dict[Measure, float]:
        if self.kind == "half":
            return self.method.halved(*divmod(self.index, 2)).measures(replace(self.setting, repeats=1))
        if self.kind == "permutation":
            return self.method.permuted(self.index).measures(self.setting)
        return self.method.validate(self.setting)


def optimism(setting: Setting, groups: Groups, classifier: Classifier | None = None) -> tuple[str, ...]:
    """The reasons, if any, why a setting's estimate will not hold on new patients."""
    splits_patients = groups.units(setting.by).max() >= len(np.unique(groups.patients))
    reasons = [LEAKAGE] if splits_patients else []
    if setting.mode == "outer":
        reasons.append(OVERFIT)
    if classifier and setting.protocol != "distinct":
        reasons += classifier.optimism
    return tuple(reasons)
