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
from texbench.classifiers.refitting import Refitting, Scorer
from texbench.classifiers.smo import dual_coefficients
from texbench.classifiers.standardised import Standardised
from texbench.errors import joined
from texbench.features.blocks import Features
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
            training = products.take(rows, axis=0).take(rows, axis=1)
            fitted, queried = scaled_kernel(self._options.kernel, training, across[:, rows], own)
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
    kernel = np.ascontiguousarray(kernel)
    signed = dual_coefficients(kernel, positive, weights, costs)
    # Not BLAS, whose sums depend on how many rows it is given.
    fitted, queried = (np.einsum("cj,ij->ci", signed, products) for products in (kernel, queries))
    return queried + _intercepts(fitted, positive)


def _intercepts(margins: Array, positive: Array) -> Array:
    """For each row, the middle of the intercepts with the least hinge loss: a median that weighs both classes alike.

    At a small C a whole range is optimal, and LIBSVM's choice in it follows the rounding of the class weights. Those
    depend on which class the fold holds out, so it would score pure noise at an AUC of 0 or 1.

    >>> _intercepts(np.array([[0.2, 0.2, 0.6]]), np.array([False, False, True])).round(2).tolist()
    [[-0.4]]
    """
    # The loss of each training row has a kink at the intercept that puts it on its margin.
    kinks = np.where(positive, 1, -1) - margins
    order = np.argsort(kinks)
    # In whole numbers, the slope starts at minus `balance`, and each kink raises it by the other class's size.
    positives, negatives = np.count_nonzero(positive), np.count_nonzero(~positive)
    balance = positives * negatives
    slopes = np.where(positive, negatives, positives)[order].cumsum(axis=1) - balance
    flat_from, flat_to = (slopes < 0).sum(axis=1), (slopes <= 0).sum(axis=1)
    rows = np.arange(len(kinks))
    return ((kinks[rows, order[rows, flat_from]] + kinks[rows, order[rows, flat_to]]) / 2)[:, None]
