"""The support vector machine: scikit-learn's LIBSVM on a kernel that is scaled inside each training fold."""

import itertools
from collections.abc import Sequence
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
                    truth = folds.labels[test]
                    errors[fold, block] += (truth == np.arange(folds.classes)[:, None]) * 1 @ (found.classes != truth).T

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
            found = self._fit_predict(products, folds, folds.training_rows(fold), across, own, [model.parameter])
            out.classes[rows], out.scores[rows] = found.classes[0], found.scores[0]

        self._gram.prepare()
        self._workers.split(predict, range(folds.count))
        return out

    def _fit_predict(
        self, products: Array, folds: Folds, train: Array, across: Array, own: Array, costs: Sequence[float]
    ) -> Predictions:
        """Fit on the `train` rows and predict queries from their products with all rows, by (cost, query)."""
        training = products.take(train, axis=0).take(train, axis=1)
        fitted, queried = scaled_kernel(self._options.kernel, training, across[:, train], own)
        return _fit_predict(fitted, folds.labels[train], folds.classes, queried, costs)


def _fit_predict(kernel: Array, labels: Array, classes: int, queries: Array, costs: Sequence[float]) -> Predictions:
    """What SVC(class_weight="balanced") and its decision_function give, wherever the solution is unique."""
    sizes = np.bincount(labels, minlength=classes)
    present = np.flatnonzero(sizes)
    weights = len(labels) / (len(present) * np.maximum(sizes, 1))
    votes, margins = np.zeros((2, len(costs), len(queries), classes))
    for first, second in itertools.combinations(present, 2):
        rows = np.flatnonzero((labels == first) | (labels == second))
        part = (kernel, queries) if len(present) == 2 else (kernel[np.ix_(rows, rows)], queries[:, rows])
        decisions = _decisions(*part, labels[rows] == second, weights[[first, second]], costs)
        margins[..., second] += decisions
        margins[..., first] -= decisions
        votes[..., second] += decisions > 0
        votes[..., first] += decisions <= 0
    # With more classes, pairs vote, and their margins break ties.
    scores = margins if classes == 2 else votes + margins / (3 * (np.abs(margins) + 1))
    # An inner training set may lack a class.
    return Predictions(present[scores[..., present].argmax(axis=2)], scores)


def _decisions(kernel: Array, queries: Array, positive: Array, weights: Array, costs: Sequence[float]) -> Array:
    # SVC spends several times longer on checking its input than LIBSVM does on a fit of this size.
    from sklearn.svm import _libsvm

    _libsvm.set_verbosity_wrap(0)
    kernel, targets, signed = np.ascontiguousarray(kernel), positive.astype(float), np.zeros((len(costs), len(kernel)))
    for row, cost in zip(signed, costs, strict=True):
        support, _, _, coefficients, *_ = _libsvm.fit(
            kernel, targets, svm_type=0, kernel="precomputed", C=cost, class_weight=weights
        )
        row[support] = -coefficients[0]
    # Not BLAS, whose sums depend on how many rows it is given.
    fitted, queried = (np.einsum("cj,ij->ci", signed, each) for each in (kernel, queries))
    return queried + _intercepts(fitted, positive)


def _intercepts(margins: Array, positive: Array) -> Array:
    """For each row, the middle of the intercepts with the least hinge loss: a median that weighs both classes alike.

    At a small C a whole range is optimal, and LIBSVM's choice in it follows the rounding of the class weights. Those
    depend on which class the fold holds out, so it would score pure noise at an AUC of 0 or 1.
    """
    kinks, positives = np.where(positive, 1, -1) - margins, np.count_nonzero(positive)
    order, negatives = np.argsort(kinks), len(positive) - positives
    passed = np.where(positive, negatives, positives)[order].cumsum(axis=1)
    ends = (passed[:, None] < positives * negatives + np.arange(2)[:, None]).sum(axis=2)
    rows = np.arange(len(kinks))[:, None]
    return kinks[rows, order[rows, ends]].sum(axis=1, keepdims=True) / 2
