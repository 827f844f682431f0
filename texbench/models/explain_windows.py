"""Windows over a picture, and an operator's values without each of them, or within it."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any

import cv2
import numpy as np

from texbench.arrays import Array
from texbench.features.extraction import checked_values
from texbench.images.picture import Picture
from texbench.images.regions import Box
from texbench.operators import BUILT_IN
from texbench.operators.base import Operator
from texbench.operators.cell import Cell
from texbench.operators.covariance import Covariance

#: With fewer along a side, a window would span all of it.
_LEAST_CELLS = 3


@dataclass(frozen=True)
class Grid:
    """Cells over the box around a picture's mask. A window is two by two of them, so neighbours overlap by half."""

    picture: Picture
    mask: Array
    cells: list[Box]
    #: Those that hold some of the mask but not all of it, each with the positions of its cells.
    windows: dict[Box, list[int]]

    @classmethod
    def over(cls, picture: Picture, cells_a_side: int) -> "Grid":
        """A long picture gets about as many cells as a square one.

        >>> list(Grid.over(Picture.of(np.zeros((6, 6), np.uint8)), 3).windows.items())[1]
        (Box(top=0, left=2, height=4, width=4), [1, 2, 4, 5])
        """
        mask = np.ones(picture.shape, np.uint8) if picture.mask is None else picture.mask
        left, top, width, height = cv2.boundingRect(mask)
        side, area = math.sqrt(width * height) / cells_a_side, np.count_nonzero(mask)
        rows, columns = _spans(top, height, side, cells_a_side), _spans(left, width, side, cells_a_side)
        cells = [Box(top, left, bottom - top, right - left) for (top, bottom), (left, right) in product(rows, columns)]
        positions, windows = np.arange(len(cells)).reshape(len(rows), len(columns)), {}
        for row, column in product(range(max(len(rows) - 1, 1)), range(max(len(columns) - 1, 1))):
            covered = positions[row : row + 2, column : column + 2].ravel().tolist()
            first, last = cells[covered[0]], cells[covered[-1]]
            box = Box(first.top, first.left, last.top + last.height - first.top, last.left + last.width - first.left)
            if 0 < np.count_nonzero(mask[box.slices]) < area:
                windows[box] = covered
        return cls(picture, mask, cells, windows)

    @property
    def shares(self) -> Array:
        """The windows' weights in a mean, by how much of each lies in the mask. Not by size, which would break ties."""
        inside = np.array([self.mask[box.slices].mean() for box in self.windows])
        return inside / inside.sum()

    def values(self, operator: Operator, alone: bool = False) -> Iterator[Array]:
        """For each window, the operator's values of all the rest; or of the window alone."""
        width = sum(operator.blocks().values())
        if type(operator) is Covariance:
            # Covariances do not add up, but the sums that they come from do.
            by_cell = operator.products(self.picture, self.cells).swapaxes(0, 1)
            return (operator.of_products(self.picture, sums).ravel() for sums in self._sums(by_cell, alone))
        # A plug-in's counts need not add up, nor come from a stencil. All that it has promised is to honour the mask.
        if operator.gives_counts and type(operator) in BUILT_IN.values():
            return self._counts(operator, width, alone)
        masked = (self.picture.with_pixels(self.picture.planes, self._mask(window, alone)) for window in self.windows)
        return (checked_values(operator, picture, width) for picture in masked)

    def _counts(self, operator: Operator, width: int, alone: bool) -> Iterator[Array]:
        constants: dict[Hashable, Any] = {}

        def count(box: Box) -> Array:
            return checked_values(operator, Cell(self.picture, box, operator.support() // 2, constants), width)

        # Wide histograms are mostly zeros.
        occupied = np.flatnonzero(count(Box(0, 0, *self.picture.shape)))
        for sums in self._sums(np.array([count(cell)[occupied] for cell in self.cells]), alone):
            counts = np.zeros(width, np.uint32)
            counts[occupied] = sums
            yield counts

    def _sums(self, by_cell: Array, alone: bool) -> Iterator[Array]:
        whole = by_cell.sum(axis=0)
        for cells in self.windows.values():
            inside = by_cell[cells].sum(axis=0)
            yield inside if alone else whole - inside

    def _mask(self, window: Box, alone: bool) -> Array:
        inside = np.zeros_like(self.mask)
        inside[window.slices] = self.mask[window.slices]
        return inside if alone else self.mask - inside


def _spans(start: int, length: int, side: float, cells_a_side: int) -> list[tuple[int, int]]:
    count = min(max(round(length / side), _LEAST_CELLS), length, cells_a_side**2 // _LEAST_CELLS)
    return list(pairwise(start + step * length // count for step in range(count + 1)))
