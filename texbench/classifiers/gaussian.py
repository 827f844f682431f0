"""Ridge's kernel. Its constants come from the features of the training rows, and from no label."""

from collections.abc import Iterator

import numpy as np

from texbench.arrays import Array
from texbench.classifiers.standardised import standardiser
from texbench.features.blocks import Features, shares

#: The kernel is exp(-d² / (WIDTH * v)), where v is the rows' mean squared distance from their centre.
WIDTH = 4
_COLUMNS_AT_ONCE = 1024


class GaussianKernel:
    """Between some reference rows and any others, scaled so that the references have a variance of 1 in its space."""

    def __init__(self, references: Features) -> None:
        self._standardise = None if references.all_counts else standardiser(references)
        self._references = self._standardise(references) if self._standardise else references
        products, self._lengths = _products(self._references, None)
        variance = self._lengths.mean() - products.mean()
        # Rows that all coincide are equally near at any width.
        self._width = WIDTH * variance if variance > 1e-13 * self._lengths.mean() else np.inf
        self.matrix = self._of_products(products, self._lengths)
        self._variance = 1 - self.matrix.mean() or 1.0
        self.matrix /= self._variance

    def of(self, new: Features) -> Array:
        """By (new row, reference)."""
        vectors = self._standardise(new) if self._standardise else new
        return self._of_products(*_products(self._references, vectors)) / self._variance

    def _of_products(self, products: Array, lengths: Array) -> Array:
        products *= 2 / self._width
        products -= lengths[:, None] / self._width
        products -= self._lengths / self._width
        return np.exp(products, out=products)


def _products(references: Features, new: Features | None) -> tuple[Array, Array]:
    """Dot products of new rows, or else of the references, with the references; and of each with itself."""
    sets = [references] if new is None else [new, references]
    products, lengths = np.zeros((len(sets[0]), len(references))), np.zeros(len(sets[0]))
    for vectors in _vectors(sets):
        products += vectors[0] @ vectors[-1].T
        lengths += np.einsum("ij,ij->i", vectors[0], vectors[0])
    return products, lengths


def _vectors(sets: list[Features]) -> Iterator[list[Array]]:
    """The same run of columns from each set: square roots of normalised counts, or standardised numbers."""
    pending: list[list[Array]] = []
    for name, block in sets[-1].blocks.items():
        blocks = [features.blocks[name] for features in sets]
        chunks = (
            ([*map(np.sqrt, chunk)] for chunk in shares(*blocks))
            if block.is_counts
            else [[part.values for part in blocks]]
        )
        for chunk in chunks:
            pending.append(chunk)
            # BLAS is much faster on a few wide products than on many narrow ones.
            if sum(waiting[0].shape[1] for waiting in pending) >= _COLUMNS_AT_ONCE:
                yield [*map(np.hstack, zip(*pending, strict=True))]
                pending = []
    if pending:
        yield [*map(np.hstack, zip(*pending, strict=True))]
