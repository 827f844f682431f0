"""One operator with one classifier, and its validation under any setting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from texbench.arrays import Array
from texbench.classifiers.base import Learner, Model, Predictions, Search, Tuned
from texbench.classifiers.folds import Folds, Tuning
from texbench.data.cohort import Groups, Unit
from texbench.features.blocks import Features
from texbench.validation.rounds import Round, rounded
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

    def take(self, rows: Array) -> "Method":
        """On some of the training rows."""
        return replace(self, learner=self.learner.take(rows), train=self.train.take(rows))

    def cross_validate(self, folds: Folds, inner_by: Unit | None) -> Round:
        """Nested, with `inner_by` units left out of each fold's training rows; or in outer mode, if that is None."""
        if inner_by:
            return cross_validate_each([self], folds, inner_by)[0]
        tuning = Tuning(self.whole, folds.held_out_by, lambda _: folds.held_out_by, self.train.units("patient"))
        return self._sharing(self.learner.tune(tuning, self.search).models, folds)

    def fit(self, inner_by: Unit) -> Model:
        """The model that all the training rows choose."""
        return _tune_each([self], self.whole, inner_by)[0].models[0]

    def predict(self, model: Model, new: Features) -> Predictions:
        return rounded(self.learner.predict(self.whole, [model], new))

    def test(self, model: Model, groups: Groups, features: Features) -> Round:
        return Round.of(groups, 0 * groups.labels, self.predict(model, features), [model])

    @property
    def whole(self) -> Folds:
        return Folds.whole(self.train.labels, self.train.classes)

    def _sharing(self, models: Sequence[Model], folds: Folds) -> Round:
        """Cross-validation by folds that take turns at fewer models."""
        models = [models[fold % len(models)] for fold in range(folds.count)]
        found = self.learner.predict(replace(folds, labels=self.train.labels), models)
        return Round.of(self.train, folds.held_out_by, found, models)

    def _nested(self, folds: Folds, inner_by: Unit) -> Tuning:
        units, folds = self.train.units(inner_by), replace(folds, labels=self.train.labels)

        def inner_folds(fold: int) -> Array:
            rows = folds.training_rows(fold)
            return balanced_folds(units[rows], folds.labels[rows], MOST_INNER_FOLDS, [self.seed])

        return Tuning(folds, units, inner_folds, self.train.units("patient"))


def cross_validate_each(methods: Sequence[Method], folds: Folds, inner_by: Unit) -> list[Round]:
    """Nested, for methods that differ only in their labels."""
    most = methods[0].learner.most_tuned_folds or folds.count
    if folds.count > most:
        coarse = replace(folds, held_out_by=folds.held_out_by % most, count=most)
        pairs = zip(methods, _tune_each(methods, coarse, inner_by), strict=True)
        return [method._sharing(tuned.models, folds) for method, tuned in pairs]
    pairs = zip(methods, _tune_each(methods, folds, inner_by), strict=True)
    return [Round.of(method.train, folds.held_out_by, tuned.held_out, tuned.models) for method, tuned in pairs]


def score_each(methods: Sequence[Method], test_set: str, inner_by: Unit) -> list[Round]:
    """On a test set, for methods that differ only in their labels."""
    first = methods[0]
    models = [tuned.models[0] for tuned in _tune_each(methods, first.whole, inner_by)]
    found = first.learner.predict_each([method.whole for method in methods], models, first.tests[test_set][1])
    groups = [method.tests[test_set][0] for method in methods]
    return [
        Round.of(own, 0 * own.labels, predictions, [model])
        for own, predictions, model in zip(groups, found, models, strict=True)
    ]


def _tune_each(methods: Sequence[Method], folds: Folds, inner_by: Unit) -> list[Tuned]:
    return methods[0].learner.tune_each([method._nested(folds, inner_by) for method in methods], methods[0].search)
