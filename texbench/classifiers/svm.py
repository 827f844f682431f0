"""The support vector machine: scikit-learn's LIBSVM on a kernel that is scaled inside each training fold."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, Field

from texbench.arrays import Array
from texbench.classifiers.base import Classifier, Folds, Learner, Model, Predictions, Tuning
from texbench.classifiers.gram import Gram, HistogramGram, KernelName, VectorGram, scaled_kernel
from texbench.classifiers.standardised import Standardised
from texbench.errors import UserError
from texbench.features.matrices import Features, Measurements
from texbench.options import Choice, Many
from texbench.workers import Workers

Costs = Annotated[Many[Annotated[float, Field(ge=1e-6, le=1e6)]], AfterValidator(lambda costs: tuple(sorted(costs)))]


class Svm(Classifier):
    type: Literal["svm"] = "svm"
    kernel: Choice[KernelName] = "linear"
    C: Costs = (0.1, 1, 10, 100)
    parameter = "C"
    selects_by_default = False

    def bind(self, features: Features, workers: Workers) -> Learner:
        if not isinstance(features, Measurements):
            return SvmLearner(self, HistogramGram(features, self.kernel == "intersection", workers), workers)
        if self.kernel == "intersection":
            raise UserError(
                f"operator {features.name}: the intersection kernel compares histograms, which a table does "
                "not hold. Use `kernel: linear` or `kernel: rbf`."
            )
        return Standardised(features, self._on_vectors, workers)

    def _on_vectors(self, vectors: Array, workers: Workers) -> Learner:
        return SvmLearner(self, VectorGram(vectors), workers)


class SvmLearner:
    def __init__(self, options: Svm, gram: Gram, workers: Workers) -> None:
        self._options, self._gram, self._workers = options, gram, workers
        self.blocks = gram.blocks

    def parameters(self, tuning: Tuning) -> Array:
        return np.tile(np.array(self._options.C, float), (tuning.folds.count, 1))

    def take(self, rows: Array) -> Learner:
        return SvmLearner(self._options, self._gram.take(rows), self._workers)

    def count_errors(self, tuning: Tuning, chosen: Array, candidates: Array) -> Array:
        folds, costs = tuning.folds, self._options.C
        errors = np.zeros((folds.count, self.blocks, folds.classes, len(costs)), np.int32)

        def count(fold: int) -> None:
            rows, inner = folds.training_rows(fold), tuning.inner_folds(fold)
            for block in np.flatnonzero(candidates[fold]).tolist():
                products = self._gram.own([*np.flatnonzero(chosen[fold]).tolist(), block])
                for part in np.unique(inner):
                    train, test = rows[inner != part], rows[inner == part]
                    found = self._fit_predict(products, folds, train, products[test], products[test, test], costs)
                    for index, predictions in enumerate(found):
                        missed = folds.labels[test][predictions.classes != folds.labels[test]]
                        errors[fold, block, :, index] += np.bincount(missed, minlength=folds.classes)

        self._gram.prepare()
        self._workers.split(count, np.flatnonzero(candidates.any(axis=1)).tolist())
        return errors

    def predict(self, folds: Folds, models: Sequence[Model], new: Any = None) -> Predictions:
        queries = len(folds.labels if new is None else new)
        out = Predictions(np.zeros(queries, np.int64), np.zeros((queries, folds.classes)))

        def predict(fold: int) -> None:
            model, rows = models[fold], np.flatnonzero(folds.held_out_by == fold) if new is None else slice(None)
            products = self._gram.own(model.blocks)
            across, own = (products[rows], products[rows, rows]) if new is None else self._gram.of(new, model.blocks)
            [found] = self._fit_predict(products, folds, folds.training_rows(fold), across, own, [model.parameter])
            out.classes[rows], out.scores[rows] = found.classes, found.scores

        self._gram.prepare()
        self._workers.split(predict, range(folds.count))
        return out

    def _fit_predict(
        self, products: Array, folds: Folds, train: Array, across: Array, own: Array, costs: Sequence[float]
    ) -> Iterator[Predictions]:
        """For each cost, fit on the `train` rows and predict queries from their products with all rows."""
        fitted, queried = scaled_kernel(self._options.kernel, products[np.ix_(train, train)], across[:, train], own)
        for cost in costs:
            yield _fit_predict(fitted, folds.labels[train], folds.classes, queried, cost)


def _fit_predict(kernel: Array, labels: Array, classes: int, queries: Array, cost: float) -> Predictions:
    """What SVC(class_weight="balanced") and its decision_function give, wherever the solution is unique."""
    sizes = np.bincount(labels, minlength=classes)
    present = np.flatnonzero(sizes)
    weights = len(labels) / (len(present) * np.maximum(sizes, 1))
    votes, margins = np.zeros((2, len(queries), classes))
    for first, second in itertools.combinations(present, 2):
        rows = np.flatnonzero((labels == first) | (labels == second))
        part = (kernel, queries) if len(present) == 2 else (kernel[np.ix_(rows, rows)], queries[:, rows])
        decisions = _decisions(*part, labels[rows] == second, weights[[first, second]], cost)
        margins[:, second] += decisions
        margins[:, first] -= decisions
        votes[np.arange(len(queries)), np.where(decisions > 0, second, first)] += 1
    # With more classes, pairs vote, and their margins break ties.
    scores = margins if classes == 2 else votes + margins / (3 * (np.abs(margins) + 1))
    # An inner training set may lack a class.
    return Predictions(present[scores[:, present].argmax(axis=1)], scores)


def _decisions(kernel: Array, queries: Array, positive: Array, weights: Array, cost: float) -> Array:
    # SVC spends several times longer on checking its input than LIBSVM does on a fit of this size.
    from sklearn.svm import _libsvm

    _libsvm.set_verbosity_wrap(0)
    support, _, _, coefficients, *_ = _libsvm.fit(
        np.ascontiguousarray(kernel),
        positive.astype(float),
        svm_type=0,
        kernel="precomputed",
        C=cost,
        class_weight=weights,
    )
    signed = np.zeros(len(kernel))
    signed[support] = -coefficients[0]
    return np.einsum("ij,j", queries, signed) + _intercept(np.einsum("ij,j", kernel, signed), positive)


def _intercept(margins: Array, positive: Array) -> float:
    """The middle of the intercepts with the least hinge loss: a median that weighs both classes alike.

    At a small C a whole range is optimal, and LIBSVM's choice in it follows the rounding of the class weights. Those
    depend on which class the fold holds out, so it would score pure noise at an AUC of 0 or 1.
    """
    kinks, positives = np.where(positive, 1, -1) - margins, np.count_nonzero(positive)
    order, negatives = np.argsort(kinks), len(positive) - positives
    passed = np.cumsum(np.where(positive[order], negatives, positives))
    first, last = order[np.searchsorted(passed, positives * negatives + np.arange(2))]
    return (kinks[first] + kinks[last]) / 2
