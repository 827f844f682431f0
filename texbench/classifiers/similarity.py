"""Integer similarities between rows, shaped (queries, blocks, references). Higher is nearer."""

import threading
from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np

from texbench.arrays import Array, aligned_zeros
from texbench.classifiers.knn_kernels import add_intersections, gather_rows
from texbench.features.blocks import Features, shares
from texbench.simd import MASK_LANES
from texbench.workers import Workers

#: A whole block in fixed point.
FULL_BLOCK = 2**24
#: Beyond this, similarities are computed again at each step, in tiles.
MOST_STORED_BYTES = 1280 * 2**20
TILE_BYTES = 128 * 2**20
#: For one standard deviation. Rows more than 4,096 apart are equally far.
_DISTANCE_STEPS = 2**18


class Similarity(Protocol):
    @property
    def blocks(self) -> int: ...

    @property
    def references(self) -> int: ...

    def own(self, rows: Array, blocks: Iterable[int]) -> tuple[Array, Array]:
        """Of some references to all of them, in at least these blocks; and the place of each row in that array."""

    def take(self, rows: Array) -> "Similarity": ...

    def prepare(self) -> None:
        """Called before threads ask for `own` rows."""

    def of(self, queries: Features, blocks: Iterable[int]) -> Array:
        """Of new rows to the references. Other blocks are 0."""


def padded(references: int) -> int:
    """Rows are padded to whole vectors."""
    return -(-references // MASK_LANES) * MASK_LANES


def rows_in_a_tile(similarity: Similarity) -> int:
    return max(TILE_BYTES // (4 * similarity.blocks * padded(similarity.references)), 1)


def tiles(queries: int, similarity: Similarity, workers: Workers) -> list[slice]:
    """Runs of queries: a few for each thread, so that they finish together, and small enough to compute."""
    shares_of_work = 1 if workers.jobs == 1 else 4 * workers.jobs
    size = max(min(-(-queries // shares_of_work), rows_in_a_tile(similarity)), 1)
    return [slice(start, min(start + size, queries)) for start in range(0, queries, size)]


class Intersection:
    """Histogram intersection of blocks normalised to fixed point, so that ties are ties on every machine."""

    def __init__(self, histograms: Features, workers: Workers) -> None:
        self._histograms, self._workers = histograms, workers
        self.blocks, self.references = len(histograms.blocks), len(histograms)
        self._stored: Array | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        # A cluster's worker computes the matrices faster than it could receive them.
        return Intersection, (self._histograms, self._workers)

    def prepare(self) -> None:
        shape = self.references, self.blocks, padded(self.references)
        with self._lock:
            if self._stored is None and 4 * np.prod(shape) <= MOST_STORED_BYTES:
                stored = aligned_zeros(shape, np.int32)
                self._workers.split(lambda block: self._add(self._histograms, [block], stored), range(self.blocks))
                self._stored = stored

    def take(self, rows: Array) -> "Intersection":
        part = Intersection(self._histograms.take(rows), self._workers)
        if self._stored is not None:
            columns = np.resize(rows, padded(len(rows)))
            part._stored = aligned_zeros((len(rows), self.blocks, len(columns)), np.int32)
            gather_rows(self._stored, rows, columns, part._stored)
        return part

    def own(self, rows: Array, blocks: Iterable[int]) -> tuple[Array, Array]:
        if self._stored is None:
            return self.of(self._histograms.take(rows), blocks), np.arange(len(rows))
        return self._stored, rows

    def of(self, queries: Features, blocks: Iterable[int]) -> Array:
        out = aligned_zeros((len(queries), self.blocks, padded(self.references)), np.int32)
        self._add(queries, blocks, out)
        return out

    def _add(self, queries: Features, blocks: Iterable[int], out: Array) -> None:
        for block in blocks:
            name = self._histograms.names[block]
            for query_shares, reference_shares in shares(queries.blocks[name], self._histograms.blocks[name]):
                # For totals below 2^29, floating point gives exactly floor(count * 2^24 / total).
                references = aligned_zeros((reference_shares.shape[1], out.shape[2]), np.int32)
                references[:, : self.references] = reference_shares.T * FULL_BLOCK
                add_intersections((query_shares * FULL_BLOCK).astype(np.int32, order="C"), references, block, out)


class Euclidean:
    """Closeness of real vectors, block by block."""

    def __init__(self, vectors: Features) -> None:
        self._vectors, self.blocks, self.references = vectors, len(vectors.blocks), len(vectors)
        # The sum over blocks must fit 32 bits.
        self._nearest = 2**30 // self.blocks

    def take(self, rows: Array) -> "Euclidean":
        return Euclidean(self._vectors.take(rows))

    def prepare(self) -> None:
        pass

    def own(self, rows: Array, blocks: Iterable[int]) -> tuple[Array, Array]:
        return self.of(self._vectors.take(rows), blocks), np.arange(len(rows))

    def of(self, queries: Features, blocks: Iterable[int]) -> Array:
        out = aligned_zeros((len(queries), self.blocks, padded(self.references)), np.int32)
        for block in blocks:
            distances = np.sqrt(squared_distances(queries[block].values, self._vectors[block].values))
            out[:, block, : self.references] = np.maximum(self._nearest - np.rint(distances * _DISTANCE_STEPS), 0)
        return out


def squared_distances(queries: Array, references: Array) -> Array:
    lengths = (queries**2).sum(axis=1)[:, None] + (references**2).sum(axis=1)
    return np.maximum(lengths - 2 * queries @ references.T, 0)
