"""Scores that answer to a small change in the features. Votes do not, so what lies behind them takes their place."""

from collections.abc import Sequence

import numpy as np

from texbench.arrays import Array
from texbench.classifiers.base import Learner, Model, Predictions
from texbench.classifiers.classifier import Classifier
from texbench.classifiers.folds import Folds
from texbench.classifiers.knn import Knn
from texbench.classifiers.similarity import Euclidean, Intersection, Similarity, tiles
from texbench.classifiers.standardised import Standardised
from texbench.classifiers.svm import Svm
from texbench.features.blocks import Features
from texbench.workers import SERIAL, Workers

_ROWS_FOR_SPREAD = 32


def without_votes(classifier: Classifier) -> Classifier:
    """Its learners only score new rows, by the models that the classifier itself has tuned."""
    stand_ins: dict[type[Classifier], type[Classifier]] = {Knn: _KnnByNearness, Svm: _SvmByMargins}
    smooth = stand_ins.get(type(classifier))
    return smooth.model_construct(**dict(classifier)) if smooth else classifier


class _KnnByNearness(Knn):
    def bind(self, features: Features, workers: Workers) -> Learner:
        if features.all_counts:
            return _Nearness(Intersection(features, workers))
        return Standardised(features, lambda vectors, _: _Nearness(Euclidean(vectors)), workers)


class _Nearness(Learner):
    """How much nearer a class's k nearest training rows are than those of the other classes."""

    def __init__(self, similarity: Similarity) -> None:
        self._similarity = similarity

    def take(self, rows: Array) -> Learner:
        return _Nearness(self._similarity.take(rows))

    def predict(self, folds: Folds, models: Sequence[Model], new: Features | None = None) -> Predictions:
        assert new is not None
        [model], rows, similarity = models, folds.training_rows(0), self._similarity

        def summed(by_block: Array) -> Array:
            return by_block[:, model.blocks].sum(axis=1, dtype=float)[:, rows]

        near = np.concatenate([summed(similarity.of(new.take(tile))) for tile in tiles(len(new), similarity, SERIAL)])
        # In units of its spread among the training rows, so that the members of a fusion are on one scale.
        near /= max(summed(similarity.own(slice(0, _ROWS_FOR_SPREAD))).std(axis=1).mean(), 1)
        k, labels = int(model.parameter or 1), folds.labels[rows]
        nearest = np.transpose(
            [np.sort(near[:, labels == label])[:, -k:].mean(axis=1) for label in range(folds.classes)]
        )
        others = (nearest.sum(axis=1, keepdims=True) - nearest) / (folds.classes - 1)
        return Predictions.of(nearest - others)


class _SvmByMargins(Svm):
    def bind(self, features: Features, workers: Workers) -> Learner:
        return _Margins(super().bind(features, workers))


class _Margins(Learner):
    """A class's mean margin against the others."""

    def __init__(self, svm: Learner) -> None:
        self._svm = svm

    def take(self, rows: Array) -> Learner:
        return _Margins(self._svm.take(rows))

    def predict(self, folds: Folds, models: Sequence[Model], new: Features | None = None) -> Predictions:
        found = self._svm.predict(folds, models, new)
        if folds.classes == 2:
            return found
        # Such a score is a whole number of votes, plus margin / (3 * (|margin| + 1)).
        squeezed = 3 * (found.scores - np.rint(found.scores))
        return Predictions.of(squeezed / (1 - np.abs(squeezed)) / (folds.classes - 1))
