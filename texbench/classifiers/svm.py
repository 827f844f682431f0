"""The support vector machine, on a kernel that is scaled inside each training fold."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field

from texbench.arrays import Array
from texbench.classifiers.base import Learner, Predictions
from texbench.classifiers.classifier import Classifier, Workload
from texbench.classifiers.gram import Gram, HistogramGram, KernelName, VectorGram, scaled_kernel
from texbench.classifiers.matrix_kernels import dot
from texbench.classifiers.refitting import Refitting, Scorer
from texbench.classifiers.smo import dual_coefficients
from texbench.classifiers.standardised import Standardised
from texbench.errors import joined
from texbench.features.blocks import Features
from texbench.jit import float_kernel, helper
from texbench.operators.base import FeatureSource
from texbench.options import Choice, Many
from texbench.workers import Workers

Costs = Annotated[Many[Annotated[float, Field(ge=1e-6, le=1e6)]], AfterValidator(lambda costs: tuple(sorted(costs)))]


class Svm(Classifier):
    type: Literal["svm"] = "svm"
    kernel: Choice[KernelName] = "linear"
    C: Costs = (0.1, 1, 10, 100)
    parameter = "C"
    gives_probabilities = True

    @property
    def grid(self) -> Sequence[float]:
        return [float(cost) for cost in self.C]

    def bind(self, features: Features, workers: Workers) -> Learner:
        if features.all_counts:
            return SvmLearner(self, HistogramGram(features, self.kernel == "intersection", workers), workers)
        return Standardised(features, self._on_vectors, workers)

    def _on_vectors(self, vectors: Features, workers: Workers) -> Learner:
        return SvmLearner(self, VectorGram(vectors), workers)

    def describe(self, sources: Sequence[FeatureSource], rows: int) -> str:
        return (
            f"a class-weighted support vector machine, with its {self.kernel} kernel scaled on each training "
            f"fold and C from {joined([f'{cost:g}' for cost in self.C])}"
        )

    def problems(self, source: FeatureSource) -> Iterator[str]:
        if self.kernel == "intersection" and not source.gives_counts:
            yield (
                f"operator {source.name}: the intersection kernel compares histograms, and this operator has real "
                "numbers. Use `kernel: linear` or `kernel: rbf`."
            )

    def seconds(self, work: Workload) -> float:
        fits = work.folds * (5 * len(self.C) + 1) if work.nested else work.folds * (len(self.C) + 1)
        subsets = 3 * work.blocks if work.selects else 1
        # The solver's steps grow with the rows, and so does each step.
        return fits * subsets * (1e-4 * math.comb(work.classes, 2) + 1.5e-8 * work.rows**2)

    def needed_bytes(self, rows: int, blocks: int, members: int, folds: int, classes: int, jobs: int) -> int:
        return 8 * rows**2 * (blocks + 4 * jobs)


class SvmLearner(Refitting):
    def __init__(self, options: Svm, gram: Gram, workers: Workers) -> None:
        super().__init__(gram.blocks, options.grid, workers)
        self._options, self._gram = options, gram

    def take(self, rows: Array) -> Learner:
        return SvmLearner(self._options, self._gram.take(rows), self.workers)

    def prepare(self) -> None:
        self._gram.prepare()

    def scorer(self, blocks: Sequence[int]) -> Scorer:
        products = self._gram.own(blocks)

        def score(
            rows: Array, labels: Array, classes: int, queries: Array | Features, costs: Sequence[float]
        ) -> Predictions:
            if isinstance(queries, Features):
                across, own = self._gram.of(queries, blocks)
            else:
                across, own = products[queries], products[queries, queries]
            fitted, queried = scaled_kernel(self._options.kernel, products, rows, across, own)
            return _fit_predict(fitted, labels, classes, queried, costs)

        return score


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
    kernel, decisions = np.ascontiguousarray(kernel), np.empty((len(costs), len(queries)))
    signed = dual_coefficients(kernel, positive, weights, costs)
    _decide(signed, kernel, np.ascontiguousarray(queries), positive, np.empty(len(kernel)), decisions)
    return decisions


@float_kernel
def _decide(signed: Array, kernel: Array, queries: Array, positive: Array, kinks: Array, out: Array) -> None:
    for cost in range(len(signed)):
        # The loss of each training row has a kink at the intercept that puts it on its margin.
        for row in range(len(kernel)):
            kinks[row] = (1 if positive[row] else -1) - dot(signed, cost, kernel, row, len(kernel))
        intercept = _intercept(kinks, positive)
        for query in range(len(queries)):
            out[cost, query] = dot(signed, cost, queries, query, len(kernel)) + intercept


@helper
def _intercept(kinks: Array, positive: Array) -> float:
    """The middle of the intercepts with the least hinge loss: a median of the kinks that weighs both classes alike.

    At a small C a whole range is optimal, and LIBSVM's choice in it follows the rounding of the class weights. Those
    depend on which class the fold holds out, so it would score pure noise at an AUC of 0 or 1.

    >>> round(float(_intercept.py_func(np.array([-1.2, -1.2, 0.4]), np.array([False, False, True]))), 2)
    -0.4
    """
    positives, falls_until, flat_from, flat_to = 0, -np.inf, np.inf, np.inf
    for row in range(len(kinks)):
        positives += positive[row]
    negatives = len(kinks) - positives
    for kink in kinks:
        if falls_until < kink < flat_to:
            # In whole numbers, each kink that is passed raises the slope by the other class's size.
            slope = -positives * negatives
            for row in range(len(kinks)):
                slope += (negatives if positive[row] else positives) if kinks[row] <= kink else 0
            falls_until = kink if slope < 0 else falls_until
            flat_from = min(flat_from, kink) if slope >= 0 else flat_from
            flat_to = kink if slope > 0 else flat_to
    return (flat_from + flat_to) / 2
