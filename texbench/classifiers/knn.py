"""k nearest neighbours, with k tuned."""

from collections.abc import Iterator, Sequence
from statistics import median_low
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from texbench.arrays import Array
from texbench.classifiers import knn_kernels
from texbench.classifiers.base import Learner, Model, Predictions, Search, Tuned
from texbench.classifiers.classifier import Classifier, Workload
from texbench.classifiers.folds import Folds, Tuning
from texbench.classifiers.knn_counting import ErrorCounts
from texbench.classifiers.knn_kernels import Rows, new_scratch
from texbench.classifiers.similarity import MOST_STORED_BYTES, Euclidean, Intersection, Similarity, tiles
from texbench.classifiers.standardised import Standardised
from texbench.features.blocks import Features
from texbench.operators.base import FeatureSource
from texbench.options import Choice, Options
from texbench.workers import Workers

K = Annotated[int, Field(ge=1, le=60)]
VOTE_LEAKAGE = "class size leakage"
_COARSE_K = 5


class KRange(Options):
    min: K = 1
    max: K = 25

    @model_validator(mode="before")
    @classmethod
    def _fixed(cls, value: Any) -> Any:
        return {"min": value, "max": value} if isinstance(value, int | str) else value

    @model_validator(mode="after")
    def _ascending(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"`min` is {self.min}, above `max`, which is {self.max}. Swap them, or raise `max`.")
        return self


class Knn(Classifier):
    type: Literal["knn"] = "knn"
    k: KRange = Field(default_factory=KRange)
    # Whole votes divided by class size leak: the held-out class is the smaller one in training, so it wins the ties.
    # Weighted votes have no ties to win.
    votes: Choice[Literal["weighted", "balanced", "majority"]] = "weighted"
    parameter = "k"
    selects_by_default = True

    @property
    def optimism(self) -> tuple[str, ...]:
        return (VOTE_LEAKAGE,) if self.votes == "balanced" and self.k.max > 1 else ()

    @property
    def grid(self) -> Sequence[float]:
        return range(self.k.min, self.k.max + 1)

    def allows(self, parameter: float | None) -> bool:
        # A small training set lowers k.
        return parameter in range(1, self.k.max + 1)

    def bind(self, features: Features, workers: Workers) -> Learner:
        if features.all_counts:
            return KnnLearner(self, Intersection(features, workers), workers)
        return Standardised(features, self.on_vectors, workers)

    def on_vectors(self, vectors: Features, workers: Workers) -> "KnnLearner":
        return KnnLearner(self, Euclidean(vectors), workers)

    def describe(self, sources: Sequence[FeatureSource], rows: int) -> str:
        tuned = f"k = {self.k.min}" if self.k.min == self.k.max else f"k from {self.k.min} to {self.k.max}"
        measure = "histogram intersection"
        if not all(source.gives_counts for source in sources):
            measure += " (Euclidean distance for real numbers)"
        return f"k nearest neighbours on {measure}, with {self.votes} votes and {tuned}"

    def advice(self, method: str, models: Sequence[Model]) -> Iterator[str]:
        if (k := median_low(model.parameter or _COARSE_K for model in models)) < _COARSE_K:
            yield (
                f"A small k gives few distinct scores, and so a coarse ROC curve and a low AUC, for {method} "
                f"(median k = {k:g}). For a finer curve, set `k: {{min: 9}}` under `classifier`."
            )

    def seconds(self, work: Workload) -> float:
        # Folds that choose alike share their work.
        searches = 2.5 * work.blocks * (work.folds**0.5 if work.nested else 1) if work.selects else 1
        intersections = 2e-9 * work.blocks * work.rows**2
        return 0.005 + intersections + searches * work.rows * (6e-7 + 3e-10 * work.rows)

    def needed_bytes(self, rows: int, blocks: int, members: int, folds: int, classes: int, jobs: int) -> int:
        counts = 4 * folds * blocks * classes * self.k.max * (2 * jobs + 4)
        return min(4 * blocks * rows**2, MOST_STORED_BYTES) + counts


class KnnLearner(Learner):
    def __init__(self, options: Knn, similarity: Similarity, workers: Workers) -> None:
        self._options, self._similarity, self._workers = options, similarity, workers
        self.blocks = similarity.blocks

    def take(self, rows: Array) -> Learner:
        return KnnLearner(self._options, self._similarity.take(rows), self._workers)

    def tune(self, tuning: Tuning, search: Search) -> Tuned:
        ks = np.minimum(self._options.grid, np.maximum(tuning.fewest_training_rows, 1)[:, None])
        errors = ErrorCounts(self._similarity, self._rows(tuning.folds, tuning.units), ks, self._workers)
        return Tuned(self, tuning, search.choose(tuning.folds, self.blocks, ks, errors))

    def predict(self, folds: Folds, models: Sequence[Model], new: Features | None = None) -> Predictions:
        winners, neighbours, weights = self.vote(folds, models, new)
        sizes = folds.training_sizes[np.maximum(folds.held_out_by, 0) if new is None else 0]
        if self._options.votes == "majority":
            sizes = np.ones(folds.classes)
        return Predictions(winners, vote_shares(neighbours, weights, folds.labels, sizes))

    def vote(self, folds: Folds, models: Sequence[Model], new: Features | None) -> tuple[Array, Array, Array]:
        """Each row's class; its voters, nearest first and padded with -1; and the weights of their votes."""
        similarity, rows = self._similarity, self._rows(folds, folds.labels)
        fold_of_query = np.maximum(folds.held_out_by, 0) if new is None else np.zeros(len(new), np.int64)
        chosen = np.zeros((folds.count, self.blocks), bool)
        for fold, model in enumerate(models):
            chosen[fold, model.blocks] = True
        ks = np.array([model.parameter for model in models], np.int64)
        neighbours, winners = np.full((len(fold_of_query), ks.max()), -1), np.zeros_like(fold_of_query)
        weights = np.zeros(neighbours.shape, np.int64)

        def vote(tile: slice) -> None:
            queries, wanted = np.arange(tile.start, tile.stop), np.flatnonzero(chosen.any(axis=0)).tolist()
            if new is None:
                near, places = similarity.own(queries, wanted)
            else:
                near, places = similarity.of(new.take(tile), wanted), queries - tile.start
            scratch = new_scratch(rows, near.shape[2], int(chosen.sum(axis=1).max()))
            found = neighbours[tile], weights[tile], winners[tile]
            knn_kernels.vote(near, places, fold_of_query[tile], chosen, ks, rows, scratch, *found)

        if new is None:
            similarity.prepare()
        self._workers.split(vote, tiles(len(fold_of_query), similarity, self._workers))
        return winners, neighbours, weights

    def _rows(self, folds: Folds, units: Array) -> Rows:
        labels, units, held_out_by = (numbers.astype(np.int32) for numbers in (folds.labels, units, folds.held_out_by))
        votes = self._options.votes
        return Rows(labels, units, held_out_by, folds.training_sizes, votes != "majority", votes == "weighted")


def vote_shares(neighbours: Array, weights: Array, labels: Array, sizes: Array) -> Array:
    """Each class's share of a row's votes, after dividing them by `sizes`, which ends in an axis of classes.

    >>> vote_shares(np.array([[0, 1, -1]]), np.array([[1, 3, 0]]), np.array([0, 1]), np.array([1, 3])).tolist()
    [[0.5, 0.5]]
    """
    voters = np.where(neighbours < 0, -1, labels[neighbours]) == np.arange(sizes.shape[-1])[:, None, None]
    votes = (voters * weights).sum(axis=2).T / np.maximum(sizes, 1)
    # Voters that are no nearer than the next row have no weight, and are simply counted.
    votes = np.where(votes.any(axis=1, keepdims=True), votes, voters.sum(axis=2).T)
    return votes / votes.sum(axis=1, keepdims=True)
