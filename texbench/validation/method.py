"""One operator with one classifier, and its validation on any folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from texbench.arrays import Array
from texbench.classifiers.base import Learner, Model, Predictions, Search, Tuned
from texbench.classifiers.folds import Folds, Tuning
from texbench.data.cohort import Groups, Unit
from texbench.features.blocks import Features
from texbench.validation.decision import Deciding, conclude
from texbench.validation.rounds import Round
from texbench.validation.splits import balanced_folds

MOST_INNER_FOLDS = 5


@dataclass(frozen=True)
class Method:
    """A learner on the training rows, and the rows of each test set."""

    learner: Learner
    search: Search
    train: Groups
    seed: int = 0
    tests: Mapping[str, tuple[Groups, Features]] = field(default_factory=dict)
    deciding: Deciding = field(default_factory=Deciding)

    def take(self, rows: Array) -> "Method":
        """On some of the training rows."""
        return replace(self, learner=self.learner.take(rows), train=self.train.take(rows))

    def calls_only(self) -> "Method":
        """Without probabilities, for the many validations of which only the rates are wanted."""
        return replace(self, deciding=replace(self.deciding, probabilities=False))

    def cross_validate(self, folds: Folds, inner_by: Unit | None) -> Round:
        """Nested, with `inner_by` units left out of each fold's training rows; or in outer mode, if that is None."""
        if inner_by:
            return cross_validate_each([self], folds, inner_by)[0]
        tuning = Tuning(self.whole, folds.held_out_by, lambda _: folds.held_out_by, self.train.units("patient"))
        return self._sharing(self.learner.tune(tuning, self.search), folds)

    def fit(self, inner_by: Unit) -> Model:
        """The model that all the training rows choose."""
        return fit_each([self], inner_by)[0]

    def predict(self, model: Model, new: Features) -> Predictions:
        found = self.learner.predict(self.whole, [model], new)
        return conclude(found, [model], np.zeros(len(found.classes), int))

    def test(self, model: Model, groups: Groups, features: Features) -> Round:
        return Round.single(groups, self.learner.predict(self.whole, [model], features), model)

    @property
    def whole(self) -> Folds:
        return Folds.whole(self.train.labels, self.train.classes)

    def _round(self, tuned: Tuned) -> Round:
        return Round(
            self.train, tuned.tuning.folds.held_out_by, tuned.held_out, self.deciding.models(tuned, self.train)
        )

    def _sharing(self, tuned: Tuned, folds: Folds) -> Round:
        """Cross-validation by folds that take turns at fewer models."""
        shared = self.deciding.models(tuned, self.train)
        models = [shared[fold % len(shared)] for fold in range(folds.count)]
        found = self.learner.predict(replace(folds, labels=self.train.labels), models)
        return Round(self.train, folds.held_out_by, found, models)

    def _nested(self, folds: Folds, inner_by: Unit) -> Tuning:
        units, folds = self.train.units(inner_by), replace(folds, labels=self.train.labels)

        def inner_folds(fold: int) -> Array:
            rows = folds.training_rows(fold)
            return balanced_folds(units[rows], folds.labels[rows], MOST_INNER_FOLDS, [self.seed])

        return Tuning(folds, units, inner_folds, self.train.units("patient"))


# These take methods that differ only in their labels, for which some learners need to do the work only once.


def cross_validate_each(methods: Sequence[Method], folds: Folds, inner_by: Unit) -> list[Round]:
    most = methods[0].learner.most_tuned_folds or folds.count
    if folds.count <= most:
        return [method._round(tuned) for method, tuned in _tune_each(methods, folds, inner_by)]
    coarse = replace(folds, held_out_by=folds.held_out_by % most, count=most)
    return [method._sharing(tuned, folds) for method, tuned in _tune_each(methods, coarse, inner_by)]


def fit_each(methods: Sequence[Method], inner_by: Unit) -> list[Model]:
    pairs = _tune_each(methods, methods[0].whole, inner_by)
    return [method.deciding.models(tuned, method.train)[0] for method, tuned in pairs]


def score_each(methods: Sequence[Method], test_set: str, inner_by: Unit) -> list[Round]:
    first, models = methods[0], fit_each(methods, inner_by)
    scored = first.learner.predict_each([method.whole for method in methods], models, first.tests[test_set][1])
    groups = [method.tests[test_set][0] for method in methods]
    return list(map(Round.single, groups, scored, models))


def _tune_each(methods: Sequence[Method], folds: Folds, inner_by: Unit) -> list[tuple[Method, Tuned]]:
    tuned = methods[0].learner.tune_each([method._nested(folds, inner_by) for method in methods], methods[0].search)
    return list(zip(methods, tuned, strict=True))
