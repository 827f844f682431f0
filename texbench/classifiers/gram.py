"""Inner products between rows, and the SVM kernels made from them."""

import threading
from collections.abc import Sequence
from typing import Any, Literal, Protocol

import numpy as np

from texbench.arrays import Array
from texbench.classifiers.similarity import FULL_BLOCK, Intersection
from texbench.classifiers.standardised import on_grid
from texbench.features.blocks import Features, shares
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


def scaled_kernel(name: KernelName, training: Array, across: Array, own: Array) -> tuple[Array, Array]:
    """The kernel among training rows and of queries with them, centred and of unit variance in training.

    Features of one organ are so alike that, unscaled, the intercept swamps the signal.
    """
    if name == "rbf":
        lengths = training.diagonal()
        width = 2 * _variance(training)
        training = np.exp((2 * training - lengths[:, None] - lengths) / width)
        across = np.exp((2 * across - own[:, None] - lengths) / width)
    means, variance = training.mean(axis=0), _variance(training)
    offsets = means - means.mean()
    centred = training - means[:, None], across - across.mean(axis=1, keepdims=True)
    for kernel in centred:
        kernel -= offsets
        kernel /= variance
    return centred


def _variance(products: Array) -> float:
    """The mean squared distance of the rows from their centre; 1 where they all coincide."""
    variance = products.diagonal().mean() - products.mean()
    return variance if variance > 1e-13 * products.diagonal().mean() else 1.0
