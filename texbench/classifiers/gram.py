"""Inner products between rows, and the SVM kernels made from them."""

import threading
from collections.abc import Sequence
from typing import Any, Literal, Protocol

import numpy as np

from texbench.arrays import Array
from texbench.classifiers.matrix_kernels import gather
from texbench.classifiers.similarity import FULL_BLOCK, Intersection
from texbench.classifiers.standardised import on_grid
from texbench.features.blocks import Features, shares
from texbench.jit import helper, kernel
from texbench.workers import SERIAL, Workers

KernelName = Literal["linear", "rbf", "intersection"]


class Gram(Protocol):
    @property
    def blocks(self) -> int: ...

    def take(self, rows: Array) -> "Gram": ...

    def prepare(self) -> None:
        """Called before threads ask for `own` products."""

    def own(self, blocks: Sequence[int]) -> Array:
        """Products between all rows, over some blocks."""

    def of(self, queries: Features, blocks: Sequence[int]) -> tuple[Array, Array]:
        """Products of new rows with the rows, and of each with itself."""


class HistogramGram:
    """Dot products of the square roots of normalised blocks, or their intersections. Both are exact."""

    def __init__(self, histograms: Features, intersect: bool, workers: Workers) -> None:
        self._histograms, self._intersect, self._workers = histograms, intersect, workers
        self.blocks = len(histograms.blocks)
        self._by_block: list[Array] = []
        self._latest: tuple[list[int], Array] | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return HistogramGram, (self._histograms, self._intersect, self._workers)

    def take(self, rows: Array) -> "HistogramGram":
        part = HistogramGram(self._histograms.take(rows), self._intersect, self._workers)
        part._by_block = [products[np.ix_(rows, rows)] for products in self._by_block]
        return part

    def prepare(self) -> None:
        with self._lock:
            self._by_block = self._by_block or self._workers.split(
                lambda block: self._products(self._histograms, block)[0], range(self.blocks)
            )

    def own(self, blocks: Sequence[int]) -> Array:
        # One fold after another asks for the same blocks.
        latest, key = self._latest, sorted(blocks)
        if latest is None or latest[0] != key:
            self._latest = latest = key, sum((self._by_block[block] for block in key[1:]), self._by_block[key[0]])
        return latest[1]

    def of(self, queries: Features, blocks: Sequence[int]) -> tuple[Array, Array]:
        across, own = zip(*(self._products(queries, block) for block in blocks), strict=True)
        return np.sum(across, axis=0), np.sum(own, axis=0)

    def _products(self, queries: Features, block: int) -> tuple[Array, Array]:
        name, count = self._histograms.names[block], len(self._histograms)
        across, own = np.zeros((len(queries), count)), np.zeros(len(queries))
        if self._intersect:
            # Only the RBF kernel reads a row's product with itself.
            intersections = Intersection(self._histograms.only([name]), SERIAL).of(queries, [0])
            return intersections[:, 0, :count] / FULL_BLOCK, own
        sets = [queries] if queries is self._histograms else [queries, self._histograms]
        for chunks in shares(*(features.blocks[name] for features in sets)):
            roots = [on_grid(np.sqrt(chunk)) for chunk in chunks]
            across += roots[0] @ roots[-1].T
            own += np.einsum("ij,ij->i", roots[0], roots[0])
        return across, own


class VectorGram:
    def __init__(self, vectors: Features) -> None:
        self._vectors, self.blocks = vectors, len(vectors.blocks)

    def take(self, rows: Array) -> "VectorGram":
        return VectorGram(self._vectors.take(rows))

    def prepare(self) -> None:
        pass

    def own(self, blocks: Sequence[int]) -> Array:
        return self.of(self._vectors, blocks)[0]

    def of(self, queries: Features, blocks: Sequence[int]) -> tuple[Array, Array]:
        new, own = (np.hstack([features[block].values for block in blocks]) for features in (queries, self._vectors))
        return new @ own.T, np.einsum("ij,ij->i", new, new)


def scaled_kernel(name: KernelName, products: Array, rows: Array, across: Array, own: Array) -> tuple[Array, Array]:
    """The kernel among the training rows and of queries with them, centred and of unit variance in training.

    Features of one organ are so alike that, unscaled, the intercept swamps the signal.
    """
    training, queried, means = np.empty((len(rows),) * 2), np.empty((len(across), len(rows))), np.empty(len(rows))
    gather(products, rows, rows, training)
    gather(np.ascontiguousarray(across), np.arange(len(across)), rows, queried)
    if name == "rbf":
        lengths, width = training.diagonal(), 2 * _variance(training, means)
        training = np.exp((2 * training - lengths[:, None] - lengths) / width)
        queried = np.exp((2 * queried - own[:, None] - lengths) / width)
    _centre(training, queried, means)
    return training, queried


@kernel
def _variance(products: Array, means: Array) -> float:
    """The mean squared distance of the rows from their centre, or 1 if they coincide. Sets the columns' means."""
    count, lengths = len(products), 0.0
    means[:] = 0
    for row in range(count):
        lengths += products[row, row]
        for column in range(count):
            means[column] += products[row, column]
    for column in range(count):
        means[column] /= count
    variance = lengths / count - _mean(means)
    return variance if variance > 1e-13 * lengths / count else 1.0


@helper
def _mean(values: Array) -> float:
    total = 0.0
    for value in values:
        total += value
    return total / len(values)


@kernel
def _centre(training: Array, queried: Array, means: Array) -> None:
    variance = _variance(training, means)
    middle = _mean(means)
    for row in range(len(training) + len(queried)):
        is_training = row < len(training)
        products = training[row] if is_training else queried[row - len(training)]
        own = means[row] if is_training else _mean(products)
        for column in range(len(products)):
            products[column] = (products[column] - own - (means[column] - middle)) / variance
