"""One operator with one classifier, and its validation under any setting."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from texbench.arrays import Array
from texbench.classifiers.base import Learner, Model, Predictions, Search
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
            tuned = self.learner.tune(self._nested(folds, inner_by), self.search)
            return Round.of(self.train, folds.held_out_by, tuned.held_out, tuned.models)
        tuning = Tuning(self._whole, folds.held_out_by, lambda _: folds.held_out_by)
        models = [*self.learner.tune(tuning, self.search).models] * folds.count
        return Round.of(self.train, folds.held_out_by, self.learner.predict(folds, models), models)

    def fit(self, inner_by: Unit) -> Model:
        """The model that all the training rows choose."""
        return self.learner.tune(self._nested(self._whole, inner_by), self.search).models[0]

    def predict(self, model: Model, new: Features) -> Predictions:
        return rounded(self.learner.predict(self._whole, [model], new))

    def test(self, model: Model, groups: Groups, features: Features) -> Round:
        return Round.of(groups, 0 * groups.labels, self.predict(model, features), [model])

    @property
    def _whole(self) -> Folds:
        return Folds.whole(self.train.labels, self.train.classes)

    def _nested(self, folds: Folds, inner_by: Unit) -> Tuning:
        units = self.train.units(inner_by)

        def inner_folds(fold: int) -> Array:
            rows = folds.training_rows(fold)
            return balanced_folds(units[rows], folds.labels[rows], MOST_INNER_FOLDS, [self.seed])

        return Tuning(folds, units, inner_folds)
