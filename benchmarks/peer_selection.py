"""Validation as a careful user would write it: per-block matrices in NumPy, and selection fold by fold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.svm import SVC

Array = np.ndarray
MOST_K = 25


def intersections(blocks: Sequence[Array]) -> Array:
    shares = [
        (each.astype(np.int64) * 2**24 // np.maximum(each.sum(axis=1, keepdims=True), 1)).astype(np.int32)
        for each in blocks
    ]
    return np.array([[np.minimum(row, each).sum(axis=1, dtype=np.int32) for row in each] for each in shares])


@dataclass(frozen=True)
class PlainKnn:
    """Two classes, majority votes, and accuracy as the criterion."""

    matrices: Array
    labels: Array
    max_blocks: int = 10

    def calls(self, similarities: Array, training: Array) -> Array:
        """Each query's class for each k."""
        # The column goes into the key, so that the earlier of two equally near rows wins.
        keys = np.arange(len(training)) - similarities.astype(np.int64) * len(training)
        nearest = np.sort(np.partition(keys, MOST_K, axis=1)[:, :MOST_K], axis=1) % len(training)
        voters = 2 * self.labels[training][nearest] - 1
        return 2 * voters.cumsum(axis=1) + voters[:, :1] > 0

    def select(self, rows: Array, units: Array) -> tuple[list[int], int]:
        matrices = self.matrices[:, rows][:, :, rows]
        base = np.where(units[rows, None] == units[rows], np.int32(-(2**30)), np.int32(0))
        chosen, best, best_k = [], -1, 0
        while len(chosen) < min(self.max_blocks, len(matrices)) and best < len(rows):
            hits = np.full((len(matrices), MOST_K), -1)
            for block in set(range(len(matrices))) - set(chosen):
                hits[block] = (self.calls(base + matrices[block], rows) == self.labels[rows, None]).sum(axis=0)
            if hits.max() <= best:
                break
            block, k = divmod(int(hits.argmax()), MOST_K)
            chosen, best, best_k, base = [*chosen, block], hits.max(), k + 1, base + matrices[block]
        return chosen, best_k

    def predict(self, queries: Array, training: Array, blocks: list[int], k: int) -> Array:
        return self.calls(sum(self.matrices[block][np.ix_(queries, training)] for block in blocks), training)[:, k - 1]

    def nested_fold(self, folds: Array, fold: int, units: Array) -> tuple[list[int], int, Array]:
        training = np.flatnonzero(folds != fold)
        blocks, k = self.select(training, units)
        return blocks, k, self.predict(np.flatnonzero(folds == fold), training, blocks, k)

    def outer(self, folds: Array) -> tuple[list[int], int, Array]:
        rows = np.arange(len(folds))
        blocks, k = self.select(rows, folds)
        similarities = np.where(
            folds[:, None] == folds, -(2**30), sum(self.matrices[block][: len(rows), : len(rows)] for block in blocks)
        )
        return blocks, k, self.calls(similarities, rows)[:, k - 1]


@dataclass(frozen=True)
class PlainSvm:
    """scikit-learn's SVC on a Gram matrix that is computed once, and scaled on each training fold."""

    gram: Array
    labels: Array
    costs = (0.1, 1, 10, 100)

    @classmethod
    def of(cls, blocks: Sequence[Array], labels: Array) -> "PlainSvm":
        roots = np.sqrt(np.hstack([each / each.sum(axis=1, keepdims=True) for each in blocks]))
        return cls(roots @ roots.T, labels)

    def predict(self, queries: Array, training: Array, costs: Sequence[float]) -> Array:
        own, across = self.gram[np.ix_(training, training)], self.gram[np.ix_(queries, training)]
        means, variance = own.mean(axis=0), own.diagonal().mean() - own.mean()
        own, across = (
            (each - each.mean(axis=1, keepdims=True) - means + means.mean()) / variance for each in (own, across)
        )
        machines = (SVC(C=cost, kernel="precomputed", class_weight="balanced") for cost in costs)
        return np.array([machine.fit(own, self.labels[training]).predict(across) for machine in machines])

    def tune(self, rows: Array, folds: Array) -> tuple[float, Array]:
        """The best cost, and its cross-validated predictions."""
        calls = np.zeros((len(self.costs), len(rows)), int)
        for fold in np.unique(folds):
            calls[:, folds == fold] = self.predict(rows[folds == fold], rows[folds != fold], self.costs)
        best = (calls == self.labels[rows]).sum(axis=1).argmax()
        return self.costs[best], calls[best]
