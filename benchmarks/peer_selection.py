"""Validation as a careful user would write it: per-block matrices in NumPy, and selection fold by fold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC

Array = np.ndarray
MOST_K = 25
_COLUMNS, _BARRED = 2**16, 2**50


def intersections(blocks: Sequence[Array]) -> Array:
    def of_block(counts: Array) -> list[Array]:
        shares = (counts.astype(np.int64) * 2**24 // np.maximum(counts.sum(axis=1, keepdims=True), 1)).astype(np.int32)
        by_bin = shares.T.copy()
        return [np.minimum(row[:, None], by_bin).sum(axis=0, dtype=np.int32) for row in shares]

    return np.array([of_block(counts) for counts in blocks])


class PlainKnn:
    """Two classes, majority votes, and accuracy as the criterion."""

    def __init__(self, matrices: Array, labels: Array, max_blocks: int = 10) -> None:
        # A key is minus the similarity, then the column, so that the earlier of two equally near rows wins.
        # Keys add over blocks, and a candidate costs one addition and one partition.
        self.keys = np.multiply(matrices, -_COLUMNS, dtype=np.int64)
        self.labels, self.signs, self.max_blocks = labels, (2 * labels - 1).astype(np.int8), max_blocks

    def calls(self, keys: Array) -> Array:
        """Each query's class for each k. It reorders `keys`."""
        keys.partition(MOST_K, axis=1)
        voters = self.signs.take(np.sort(keys[:, :MOST_K], axis=1) & _COLUMNS - 1)
        return 2 * voters.cumsum(axis=1, dtype=np.int8) + voters[:, :1] > 0

    def columns(self, training: Array) -> Array:
        """Keys of no blocks. Barring the other columns is cheaper than copying the matrices without them."""
        keys = np.full(self.keys.shape[2], _BARRED)
        keys[training] = 0
        return keys + np.arange(len(keys))

    def select(self, rows: Array, units: Array) -> tuple[list[int], int]:
        # Test rows come last, and need no part in this.
        own = slice(rows[-1] + 1)
        matrices, base = self.keys[:, own, own], self.columns(rows)[own] + _BARRED * (units[own, None] == units[own])
        keys, truth = np.empty_like(base), self.labels[rows, None] > 0
        chosen, best, best_k = [], -1, 0
        while len(chosen) < min(self.max_blocks, len(self.keys)) and best < len(rows):
            hits = np.full((len(self.keys), MOST_K), -1)
            for block in set(range(len(self.keys))) - set(chosen):
                hits[block] = (self.calls(np.add(base, matrices[block], out=keys))[rows] == truth).sum(axis=0)
            if hits.max() <= best:
                break
            block, k = divmod(int(hits.argmax()), MOST_K)
            chosen, best, best_k = [*chosen, block], hits.max(), k + 1
            base += matrices[block]
        return chosen, best_k

    def predict(self, queries: Array, training: Array, blocks: list[int], k: int) -> Array:
        return self.calls(sum((self.keys[block, queries] for block in blocks), self.columns(training)))[:, k - 1]

    def nested_fold(self, folds: Array, fold: int, units: Array) -> tuple[list[int], int, Array]:
        training = np.flatnonzero(folds != fold)
        blocks, k = self.select(training, units)
        return blocks, k, self.predict(np.flatnonzero(folds == fold), training, blocks, k)

    def outer(self, folds: Array) -> tuple[list[int], int, Array]:
        rows = np.arange(len(folds))
        blocks, k = self.select(rows, folds)
        base = self.columns(rows) + _BARRED * (folds[:, None] == folds)
        return blocks, k, self.calls(sum((self.keys[block] for block in blocks), base))[:, k - 1]


@dataclass(frozen=True)
class PlainSvm:
    """scikit-learn's SVC on a Gram matrix that is computed once, and scaled on each training fold."""

    gram: Array
    labels: Array
    costs = (0.1, 1, 10, 100)

    @classmethod
    def of(cls, blocks: Sequence[Array], labels: Array) -> "PlainSvm":
        roots = np.sqrt(np.hstack([counts / counts.sum(axis=1, keepdims=True) for counts in blocks]))
        return cls(roots @ roots.T, labels)

    def predict(self, queries: Array, training: Array, costs: Sequence[float]) -> Array:
        own, across = (self.gram.take(rows, axis=0).take(training, axis=1) for rows in (training, queries))
        means, variance = own.mean(axis=0), own.diagonal().mean() - own.mean()
        offsets = means - means.mean()
        own, across = ((kernel - kernel.mean(axis=1, keepdims=True) - offsets) / variance for kernel in (own, across))
        machines = (SVC(C=cost, kernel="precomputed", class_weight="balanced") for cost in costs)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            return np.array([machine.fit(own, self.labels[training]).predict(across) for machine in machines])

    def tune(self, rows: Array, folds: Array) -> tuple[float, Array]:
        """The best cost, and its cross-validated predictions."""
        calls = np.zeros((len(self.costs), len(rows)), int)
        for fold in np.unique(folds):
            calls[:, folds == fold] = self.predict(rows[folds == fold], rows[folds != fold], self.costs)
        best = (calls == self.labels[rows]).sum(axis=1).argmax()
        return self.costs[best], calls[best]
