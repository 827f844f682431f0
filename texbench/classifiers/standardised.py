"""Either classifier on columns in arbitrary units, standardised anew on each fold's training rows."""

from collections.abc import Callable, Sequence

import numpy as np

from texbench.arrays import Array
from texbench.classifiers.base import Folds, Learner, Model, Predictions, Tuning
from texbench.features.matrices import Measurements
from texbench.workers import SERIAL, Workers

#: In standard deviations. It keeps a wild held-out value from overflowing.
_FARTHEST = 1e6


def on_grid(values: Array) -> Array:
    """Round to multiples of 2^-20. Dot products are then exact, in whatever order BLAS adds them up."""
    return np.rint(values * 2**20) / 2**20


class Standardised:
    blocks = 1

    def __init__(self, features: Measurements, bind: Callable[[Array, Workers], Learner], workers: Workers) -> None:
        self._features, self._bind, self._workers = features, bind, workers

    def parameters(self, tuning: Tuning) -> Array:
        return self._bind(self._features.values, SERIAL).parameters(tuning)

    def take(self, rows: Array) -> Learner:
        return Standardised(self._features.take(rows), self._bind, self._workers)

    def count_errors(self, tuning: Tuning, chosen: Array, candidates: Array) -> Array:
        def count(fold: int) -> Array:
            learner = self._bind(self._scaler(tuning.folds, fold)(self._features.values), SERIAL)
            return learner.count_errors(tuning.alone(fold), chosen[[fold]], candidates[[fold]])

        return np.concatenate(self._workers.split(count, range(tuning.folds.count)))

    def predict(self, folds: Folds, models: Sequence[Model], new: Measurements | None = None) -> Predictions:
        values = self._features.values

        def predict(fold: int) -> Predictions:
            queries = values[folds.held_out_by == fold] if new is None else new.values
            scale = self._scaler(folds, fold)
            return self._bind(scale(values), SERIAL).predict(folds.alone(fold), [models[fold]], scale(queries))

        parts = self._workers.split(predict, range(folds.count))
        if new is not None:
            return parts[0]
        in_order = np.argsort(np.argsort(folds.held_out_by, kind="stable"))
        fields = zip(*(vars(part).values() for part in parts), strict=True)
        return Predictions(*(_stacked(arrays)[in_order] for arrays in fields if arrays[0] is not None))

    def _scaler(self, folds: Folds, fold: int) -> Callable[[Array], Array]:
        training = self._features.values[folds.training_rows(fold)]
        # A column that is constant in training says nothing, whatever it holds elsewhere.
        centre, spread = training.mean(axis=0), np.where(np.ptp(training, axis=0) > 0, training.std(axis=0), np.inf)
        return lambda values: on_grid(np.clip((values - centre) / spread, -_FARTHEST, _FARTHEST))


def _stacked(arrays: Sequence[Array]) -> Array:
    """Folds choose different k, so their lists of voters are padded to one length."""
    if arrays[0].ndim == 1:
        return np.concatenate(arrays)
    stacked, start = np.full((sum(map(len, arrays)), max(each.shape[1] for each in arrays)), -1, arrays[0].dtype), 0
    for each in arrays:
        stacked[start : start + len(each), : each.shape[1]] = each
        start += len(each)
    return stacked
