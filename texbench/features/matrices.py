"""Features in memory: a row for each image."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from texbench.arrays import Array

#: Operators with more bins than this are mostly zeros, and are kept as sparse matrices.
MOST_DENSE_BINS = 8192
_CHUNK_CELLS = 2**22


@dataclass(frozen=True)
class Histograms:
    """Named blocks of counts, each a NumPy array or a SciPy CSR array of shape (images, bins)."""

    blocks: Mapping[str, Any]

    def __len__(self) -> int:
        return next(iter(self.blocks.values())).shape[0]

    @property
    def names(self) -> list[str]:
        return list(self.blocks)

    def take(self, rows: Array | slice) -> "Histograms":
        return Histograms({name: counts[rows] for name, counts in self.blocks.items()})

    def only(self, names: Sequence[str]) -> "Histograms":
        return Histograms({name: self.blocks[name] for name in names})

    def empty_rows(self) -> list[int]:
        """Rows with a block in which nothing was counted."""
        return np.flatnonzero(np.any([counts.sum(axis=1) == 0 for counts in self.blocks.values()], axis=0)).tolist()

    def dense(self, name: str) -> Array:
        counts = self.blocks[name]
        return counts if isinstance(counts, np.ndarray) else counts.toarray()


@dataclass(frozen=True)
class Measurements:
    """Real numbers in arbitrary units, shaped (images, columns). They form a single block."""

    name: str
    columns: Sequence[str]
    values: Array

    def __len__(self) -> int:
        return len(self.values)

    @property
    def names(self) -> list[str]:
        return [self.name]

    def take(self, rows: Array | slice) -> "Measurements":
        return Measurements(self.name, self.columns, self.values[rows])


Features = Histograms | Measurements


def pack(counts: Array) -> bytes:
    """One image's counts: as they are if there are few bins, else the occupied bins and then their counts."""
    if len(counts) <= MOST_DENSE_BINS:
        return counts.astype("<u4").tobytes()
    occupied = np.flatnonzero(counts != 0)
    return np.array([occupied, counts[occupied]], "<u4").tobytes()


def unpack(images: Sequence[bytes], blocks: Mapping[str, int]) -> Histograms:
    edges = np.cumsum([0, *blocks.values()]).tolist()
    if edges[-1] <= MOST_DENSE_BINS:
        counts = np.frombuffer(b"".join(images), "<u4").reshape(len(images), -1)
    else:
        pairs = [np.frombuffer(image, "<u4").reshape(2, -1) for image in images]
        bins, occupied = np.concatenate(pairs, axis=1)
        starts = np.cumsum([0, *(pair.shape[1] for pair in pairs)], dtype=np.int32 if len(bins) < 2**31 else None)
        counts = _sparse((occupied, bins.view(np.int32), starts), (len(images), edges[-1]))
    return Histograms({name: counts[:, edges[index] : edges[index + 1]] for index, name in enumerate(blocks)})


def occupied_cells(counts: Any) -> Array:
    """A block as three rows: the image, the bin and the count of each cell that is not zero."""
    images, bins = counts.nonzero()
    return np.array([images, bins, counts[images, bins] if len(bins) else []], "<u4")


def from_cells(cells: Array, shape: tuple[int, int]) -> Any:
    images, bins, counts = cells
    if shape[1] > MOST_DENSE_BINS:
        return _sparse((counts, (images, bins)), shape)
    block = np.zeros(shape, np.uint32)
    block[images, bins] = counts
    return block


def _sparse(*arguments: Any) -> Any:
    from scipy.sparse import csr_array

    return csr_array(*arguments)


def shares(*blocks: Any) -> Iterator[list[Array]]:
    """The same block of several sets of images, as dense chunks of each bin's share of its block's total.

    Bins that the first set leaves empty are skipped: they add nothing to an intersection or a dot product.
    """
    totals = [np.maximum(counts.sum(axis=1, dtype=np.int64), 1)[:, None] for counts in blocks]
    if all(isinstance(counts, np.ndarray) for counts in blocks):
        yield [counts / total for counts, total in zip(blocks, totals, strict=True)]
        return
    blocks = tuple(map(_sparse, blocks))
    used = np.flatnonzero(np.bincount(blocks[0].indices))
    by_column = [counts[:, used].tocsc() for counts in blocks]
    width = max(_CHUNK_CELLS // max(map(len, totals)), 1)
    for start in range(0, len(used), width):
        chunks = (counts[:, start : start + width].toarray() for counts in by_column)
        yield [chunk / total for chunk, total in zip(chunks, totals, strict=True)]
