"""Kernel ridge on any matrix of features."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from texbench.arrays import Array
from texbench.classifiers.base import Predictions
from texbench.estimators.shared import checked_config, decision_values, require_classes, training_groups, workers_for
from texbench.features.blocks import Features, Reals
from texbench.validation.method import Method


class KernelRidgeClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Gaussian kernel ridge on standardised columns, as `ridge` classifies a `table`. Classes weigh the same.

    `penalty` is a number, or several to choose from. Default: those of a config.
    """

    # With metadata routing on, cross_val_score hands over the groups without being asked to.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(self, penalty: float | Sequence[float] | None = None, *, n_jobs: int | None = None) -> None:
        self.penalty, self.n_jobs = penalty, n_jobs

    def fit(self, X: Array, y: Array, groups: Array | None = None) -> Self:
        """Choose the penalty by leaving out one group, such as a patient, at a time; without groups, one row."""
        X, y = validate_data(self, X, y, ensure_min_samples=2, dtype=float, copy=True)
        self.classes_, training = training_groups(self, y, groups)
        require_classes(self, training)
        options = {} if self.penalty is None else {"penalty": np.ravel(self.penalty).tolist()}
        config = checked_config({}, classifier={"type": "ridge", **options})
        [ridge] = config.classifier
        self._method = Method(ridge.bind(_table(X), workers_for(self.n_jobs)), config.selection_for(ridge), training)
        self._model = self._method.fit("patient")
        self.penalty_, self.inner_score_ = self._model.parameter, self._model.inner_score
        return self

    def predict(self, X: Array) -> Array:
        predictions = self._predictions(X)
        return self.classes_[predictions.classes]

    def decision_function(self, X: Array) -> Array:
        return decision_values(self._predictions(X).scores)

    def _predictions(self, X: Array) -> Predictions:
        check_is_fitted(self)
        return self._method.predict(self._model, _table(validate_data(self, X, reset=False, dtype=float)))


def _table(values: Array) -> Features:
    return Features({"table": Reals(values)})
