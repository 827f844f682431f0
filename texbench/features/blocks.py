"""Features in memory: named blocks of counts or of real numbers, with a row for each image or patch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from texbench.arrays import Array

#: Operators with more bins than this are mostly zeros, and are kept as sparse matrices.
MOST_DENSE_BINS = 8192
_CHUNK_CELLS = 2**22
#: In standard deviations. It keeps a wild held-out value from overflowing.
_FARTHEST = 1e6


@dataclass(frozen=True)
class Block:
    #: Shaped (rows, width).
    values: Any
    #: A table's own titles. Other columns are numbered.
    titles: Sequence[str] = ()
    is_counts: ClassVar[bool]

    @property
    def width(self) -> int:
        return self.values.shape[1]

    def take(self, rows: Array | slice) -> Self:
        return replace(self, values=self.values[rows])

    def column_names(self, name: str) -> list[str]:
        """A table's titles stand in place of its block's name."""
        folder = name[: name.rfind("/") + 1]
        return [folder + title for title in self.titles] or [f"{name}/{index}" for index in range(self.width)]

    def dense(self) -> Array:
        return self.values

    def empty_rows(self) -> Array:
        """Where nothing was counted."""
        return np.zeros(self.values.shape[0], bool)

    def standardiser(self) -> Callable[["Block"], Array]:
        """Turns any rows into vectors such that these rows have a mean of 0, and a variance of 1 a column."""
        raise NotImplementedError

    def stored(self) -> Array:
        """For a model file."""
        raise NotImplementedError

    @classmethod
    def from_stored(cls, stored: Array, shape: tuple[int, int]) -> Self:
        raise NotImplementedError

    @staticmethod
    def pack(row: Array) -> bytes:
        """All of an operator's values for one row, for the cache."""
        raise NotImplementedError

    @staticmethod
    def unpack(rows: Sequence[bytes], width: int) -> Any:
        raise NotImplementedError


class Counts(Block):
    """Histograms, in a NumPy array or a SciPy CSR array."""

    is_counts = True

    def dense(self) -> Array:
        counts = self.values if isinstance(self.values, np.ndarray) else self.values.toarray()
        return counts.astype(np.uint32, copy=False)

    def empty_rows(self) -> Array:
        return self.values.sum(axis=1, dtype=np.int64) == 0

    def standardiser(self) -> Callable[[Block], Array]:
        used = np.flatnonzero(self.values.sum(axis=0, dtype=np.int64))

        def roots(block: Block) -> Array:
            totals = np.maximum(block.values.sum(axis=1, dtype=np.int64), 1)
            return np.sqrt(Counts(block.values[:, used]).dense() / totals[:, None])

        # The bins share a unit, so they share a scale too.
        own = roots(self)
        centre, spread = own.mean(axis=0), np.sqrt(own.var(axis=0).sum() / max(len(used), 1)) or np.inf
        return lambda block: (roots(block) - centre) / spread

    def stored(self) -> Array:
        """Three rows: the image, the bin and the count of each cell that is not zero."""
        images, bins = self.values.nonzero()
        return np.array([images, bins, self.values[images, bins] if len(bins) else []], "<u4")

    @classmethod
    def from_stored(cls, stored: Array, shape: tuple[int, int]) -> Self:
        images, bins, counts = stored.astype(np.uint32, casting="equiv")
        if shape[1] > MOST_DENSE_BINS:
            return cls(_sparse((counts, (images, bins)), shape))
        block = np.zeros(shape, np.uint32)
        block[images, bins] = counts
        return cls(block)

    @staticmethod
    def pack(row: Array) -> bytes:
        """As they are if there are few bins, in 16 bits if they fit; else the occupied bins and then their counts."""
        if len(row) <= MOST_DENSE_BINS:
            return row.astype("<u2" if row.max() < 2**16 else "<u4").tobytes()
        occupied = np.flatnonzero(row != 0)
        return np.array([occupied, row[occupied]], "<u4").tobytes()

    @staticmethod
    def unpack(rows: Sequence[bytes], width: int) -> Any:
        if width <= MOST_DENSE_BINS:
            return np.array([np.frombuffer(row, f"<u{len(row) // width}") for row in rows])
        pairs = [np.frombuffer(row, "<u4").reshape(2, -1) for row in rows]
        bins, counts = np.concatenate(pairs, axis=1)
        starts = np.cumsum([0, *(pair.shape[1] for pair in pairs)], dtype=np.int32 if len(bins) < 2**31 else None)
        return _sparse((counts, bins.view(np.int32), starts), (len(rows), width))


class Reals(Block):
    """Real numbers, each column in a unit of its own."""

    is_counts = False

    def standardiser(self) -> Callable[[Block], Array]:
        own = self.values.astype(float, copy=False)
        # A column that is constant in these rows says nothing, whatever it holds elsewhere.
        centre, spread = own.mean(axis=0), np.where(np.ptp(own, axis=0) > 0, own.std(axis=0), np.inf)
        return lambda block: np.clip((block.values - centre) / spread, -_FARTHEST, _FARTHEST)

    def stored(self) -> Array:
        return self.values

    @classmethod
    def from_stored(cls, stored: Array, shape: tuple[int, int]) -> Self:
        with np.errstate(all="ignore"):
            if stored.shape != shape or stored.dtype.kind != "f" or not np.isfinite(stored.std(0, float)).all():
                raise ValueError("these are not finite real numbers of the right shape")
        return cls(stored)

    @staticmethod
    def pack(row: Array) -> bytes:
        return row.astype("<f4" if row.dtype == np.float32 else "<f8").tobytes()

    @staticmethod
    def unpack(rows: Sequence[bytes], width: int) -> Any:
        return np.array([np.frombuffer(row, f"<f{len(row) // width}") for row in rows])


@dataclass(frozen=True)
class Features:
    """Its length, `take` and `empty_rows` count images, even where its blocks have a row for each patch."""

    blocks: Mapping[str, Block]
    #: With patches, how many rows each image has. They follow one another.
    patch_counts: Array | None = None

    def __len__(self) -> int:
        return self[0].values.shape[0] if self.patch_counts is None else len(self.patch_counts)

    def __getitem__(self, position: int) -> Block:
        return self.blocks[self.names[position]]

    @property
    def names(self) -> list[str]:
        return list(self.blocks)

    @property
    def all_counts(self) -> bool:
        return all(block.is_counts for block in self.blocks.values())

    @property
    def row_counts(self) -> Array:
        return np.ones(len(self), np.int64) if self.patch_counts is None else self.patch_counts

    def take(self, rows: Array | slice) -> "Features":
        if self.patch_counts is None:
            return Features({name: block.take(rows) for name, block in self.blocks.items()})
        return Features(self.by_patch().take(patch_rows(self.patch_counts, rows)).blocks, self.patch_counts[rows])

    def only(self, names: Sequence[str]) -> "Features":
        return Features({name: self.blocks[name] for name in names}, self.patch_counts)

    def by_patch(self) -> "Features":
        """As if each patch were an image."""
        return Features(self.blocks)

    def for_patches(self, counts: Array) -> "Features":
        """With so many rows for each image. Where it has only the image's own row, each patch gets that."""
        if self.patch_counts is not None:
            return self
        return Features(self.take(np.arange(len(self)).repeat(counts)).blocks, counts)

    def first_patches(self) -> "Features":
        counts = self.row_counts
        return Features(self.by_patch().take(counts.cumsum() - counts).blocks, np.ones_like(counts))

    def empty_rows(self) -> list[int]:
        """Images with a block in which nothing was counted."""
        is_empty = np.any([block.empty_rows() for block in self.blocks.values()], axis=0)
        return np.unique(np.arange(len(self)).repeat(self.row_counts)[is_empty]).tolist()


def patch_rows(counts: Array, images: Array | slice) -> Array:
    """The rows of some images' patches, given how many each image has.

    >>> patch_rows(np.array([2, 1, 3]), np.array([2, 0])).tolist()
    [3, 4, 5, 0, 1]
    """
    taken = counts[images]
    shifts = counts.cumsum()[images] - taken.cumsum()
    return np.arange(taken.sum()) + shifts.repeat(taken)


def shares(*blocks: Block) -> Iterator[list[Array]]:
    """The same counts of several sets of images, as dense chunks of each bin's share of its block's total.

    Bins that the first set leaves empty are skipped: they add nothing to an intersection or a dot product.

    >>> next(shares(Counts(np.array([[1, 3], [0, 0]]))))[0].tolist()
    [[0.25, 0.75], [0.0, 0.0]]
    """
    sets = [block.values for block in blocks]
    totals = [np.maximum(counts.sum(axis=1, dtype=np.int64), 1)[:, None] for counts in sets]
    if all(isinstance(counts, np.ndarray) for counts in sets):
        yield [counts / total for counts, total in zip(sets, totals, strict=True)]
        return
    sets = list(map(_sparse, sets))
    used = np.flatnonzero(np.bincount(sets[0].indices))
    by_column = [counts[:, used].tocsc() for counts in sets]
    width = max(_CHUNK_CELLS // max(map(len, totals)), 1)
    for start in range(0, len(used), width):
        chunks = (counts[:, start : start + width].toarray() for counts in by_column)
        yield [chunk / total for chunk, total in zip(chunks, totals, strict=True)]


def _sparse(*arguments: Any) -> Any:
    from scipy.sparse import csr_array

    return csr_array(*arguments)
