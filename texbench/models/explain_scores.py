"""Classifiers that score by votes, which seldom change when one window is left out."""

from collections.abc import Sequence

import numpy as np

from texbench.arrays import Array
from texbench.classifiers.base import Learner, Model, Predictions
from texbench.classifiers.classifier import Classifier
from texbench.classifiers.folds import Folds
from texbench.classifiers.knn import Knn, KnnLearner
from texbench.classifiers.similarity import Euclidean, Intersection, tiles
from texbench.classifiers.standardised import Standardised
from texbench.classifiers.svm import Svm
from texbench.features.blocks import Features
from texbench.workers import Workers

_ROWS_FOR_SPREAD = 32
#: As a share of the votes, for each standard deviation of nearness.
_NEARNESS_WEIGHT = 0.02


def scores_by_votes(classifier: Classifier, classes: int) -> bool:
    return isinstance(classifier, Knn) or (isinstance(classifier, Svm) and classes > 2)


def without_ties(classifier: Classifier) -> Classifier:
    """For scoring new rows by the models that the classifier has tuned. The SVM's margins break its ties already."""
    return _UntiedKnn.model_construct(**dict(classifier)) if type(classifier) is Knn else classifier


class _UntiedKnn(Knn):
    def bind(self, features: Features, workers: Workers) -> Learner:
        if features.all_counts:
            return _UntiedLearner(self, Intersection(features, workers), workers)
        return Standardised(
            features, lambda vectors, threads: _UntiedLearner(self, Euclidean(vectors), threads), workers
        )


class _UntiedLearner(KnnLearner):
    """Even among windows that all get every vote, some are nearer to the class than others."""

    def take(self, rows: Array) -> Learner:
        return _UntiedLearner(self._options, self._similarity.take(rows), self._workers)

    def predict(self, folds: Folds, models: Sequence[Model], new: Features | None = None) -> Predictions:
        assert new is not None
        votes = super().predict(folds, models, new).scores
        return Predictions.of(votes + _NEARNESS_WEIGHT * self._nearness(folds, models[0], new))

    def _nearness(self, folds: Folds, model: Model, new: Features) -> Array:
        """By (row, class): how much nearer the class's k nearest training rows are than those of the average class."""
        rows, similarity = folds.training_rows(0), self._similarity

        def summed(by_block: Array) -> Array:
            return by_block[:, model.blocks].sum(axis=1, dtype=float)[:, rows]

        parts = tiles(len(new), similarity, self._workers)
        near = np.concatenate([summed(similarity.of(new.take(part), model.blocks)) for part in parts])
        own, places = similarity.own(np.arange(min(similarity.references, _ROWS_FOR_SPREAD)), model.blocks)
        near /= max(summed(own[places]).std(axis=1).mean(), 1)
        k, labels = int(model.parameter or 1), folds.labels[rows]
        nearest = np.array([np.sort(near[:, labels == label])[:, -k:].mean(axis=1) for label in range(folds.classes)])
        return (nearest - nearest.mean(axis=0)).T
