"""One validation: choose models in inner or outer mode, and predict the rows that they have not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from texbench.arrays import Array
from texbench.classifiers.base import Folds, Learner, Model, Predictions, Tuning
from texbench.data.cohort import Groups, Unit
from texbench.features.matrices import Features
from texbench.metrics import Outcomes
from texbench.validation.protocols import Setting
from texbench.validation.selection import Selection, select
from texbench.validation.splits import balanced_folds

MOST_INNER_FOLDS = 5
SCORE_DECIMALS = 6


@dataclass(frozen=True)
class Round:
    """One repeat: the fold that predicted each row, what it predicted, and each fold's model."""

    fold_of_row: Array
    outcomes: Outcomes
    models: Sequence[Model]


def make_folds(groups: Groups, setting: Setting, seed: int, repeat: int = 0) -> Folds:
    held_out_by = groups.units(setting.by)
    if setting.folds:
        held_out_by = balanced_folds(held_out_by, groups.labels, setting.folds, [seed, setting.folds, repeat])
    return Folds(groups.labels, groups.classes, held_out_by, int(held_out_by.max()) + 1)


def cross_validate(
    learner: Learner, groups: Groups, folds: Folds, inner_by: Unit | None, selection: Selection, seed: int
) -> Round:
    """Nested, with `inner_by` units left out of each fold's training rows; or in outer mode, if that is None."""
    if inner_by:
        models = select(learner, _nested(folds, groups.units(inner_by), seed), selection)
    else:
        whole = Folds.whole(groups.labels, groups.classes)
        models = select(learner, Tuning(whole, folds.held_out_by, lambda _: folds.held_out_by), selection) * folds.count
    return Round(folds.held_out_by, _outcomes(groups, learner.predict(folds, models)), models)


def fit(learner: Learner, groups: Groups, inner_by: Unit, selection: Selection, seed: int) -> Model:
    """The model that all the rows choose."""
    whole = Folds.whole(groups.labels, groups.classes)
    return select(learner, _nested(whole, groups.units(inner_by), seed), selection)[0]


def predict(learner: Learner, labels: Array, classes: int, model: Model, new: Features) -> Predictions:
    return _rounded(learner.predict(Folds.whole(labels, classes), [model], new))


def score_distinct(learner: Learner, groups: Groups, model: Model, test: Groups, features: Features) -> Round:
    predictions = predict(learner, groups.labels, groups.classes, model, features)
    return Round(np.zeros(len(test), np.int64), _outcomes(test, predictions), [model])


def pooled(rounds: Sequence[Round]) -> Outcomes:
    outcomes = (each.outcomes for each in rounds)
    parts = [(each.labels, each.predicted, each.scores, each.patients) for each in outcomes]
    labels, predicted, scores, patients = map(np.concatenate, zip(*parts, strict=True))
    cases = rounds[0].outcomes.cases
    return Outcomes(
        labels, predicted, scores, patients, None if cases is None else np.tile(cases, len(rounds)), len(rounds)
    )


def _nested(folds: Folds, units: Array, seed: int) -> Tuning:
    def inner_folds(fold: int) -> Array:
        rows = folds.training_rows(fold)
        return balanced_folds(units[rows], folds.labels[rows], MOST_INNER_FOLDS, [seed])

    return Tuning(folds, units, inner_folds)


def _rounded(predictions: Predictions) -> Predictions:
    # Scores are rounded as the files show them, so that an AUC recomputed from those files agrees.
    return Predictions(predictions.classes, np.round(predictions.scores, SCORE_DECIMALS) + 0.0)


def _outcomes(groups: Groups, predictions: Predictions) -> Outcomes:
    return Outcomes(groups.labels, predictions.classes, _rounded(predictions).scores, groups.patients, groups.diagnoses)
