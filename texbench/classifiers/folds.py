"""Which rows each fold holds out, and how its training rows are split again for tuning."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from texbench.arrays import Array, crosstab

#: The fold of a row that no fold holds out.
ALWAYS_TRAINS = -1


@dataclass(frozen=True)
class Folds:
    """Rows with their classes, and for each row the one fold, if any, that holds it out."""

    labels: Array
    classes: int
    held_out_by: Array
    count: int

    @classmethod
    def whole(cls, labels: Array, classes: int) -> "Folds":
        """A single fold that trains on every row."""
        return cls(labels, classes, np.full(len(labels), ALWAYS_TRAINS), 1)

    @classmethod
    def single(cls, labels: Array, classes: int, is_held_out: Array) -> "Folds":
        return cls(labels, classes, np.where(is_held_out, 0, ALWAYS_TRAINS), 1)

    def alone(self, fold: int) -> "Folds":
        return Folds.single(self.labels, self.classes, self.held_out_by == fold)

    @cached_property
    def held_out(self) -> list[Array]:
        """Each fold's rows."""
        order = np.argsort(self.held_out_by, kind="stable")
        return np.split(order, np.searchsorted(self.held_out_by[order], np.arange(self.count)))[1:]

    def fewest_training_units(self, units: Array) -> int:
        """The fewest units that any fold trains on: all but those that it holds out whole."""
        first, last = np.full(units.max() + 1, self.count), np.zeros(units.max() + 1, np.int64)
        np.minimum.at(first, units, self.held_out_by)
        np.maximum.at(last, units, self.held_out_by)
        return len(first) - np.bincount(first[first == last], minlength=1).max()

    def training_rows(self, fold: int) -> Array:
        return np.flatnonzero(self.held_out_by != fold)

    @cached_property
    def training_sizes(self) -> Array:
        """Training rows by (fold, class)."""
        held_out = crosstab(self.held_out_by + 1, self.labels, (self.count + 1, self.classes))
        return held_out.sum(axis=0) - held_out[1:]


@dataclass(frozen=True)
class Tuning:
    """How each fold's training rows are cross-validated, to choose its blocks and its parameter."""

    folds: Folds
    #: Rows of one unit are left out together.
    units: Array
    #: For classifiers that cannot afford to leave out every unit in turn: each training row's inner fold.
    inner_folds: Callable[[int], Array]

    def alone(self, fold: int) -> "Tuning":
        return Tuning(self.folds.alone(fold), self.units, lambda _: self.inner_folds(fold))

    @cached_property
    def fewest_training_rows(self) -> Array:
        """For each fold, how many of its training rows remain when their largest unit is left out."""
        folds, sizes = self.folds, np.bincount(self.units)
        largest = np.full(folds.count, sizes.max())
        # Only a fold that holds out part of a largest unit can end up with a smaller one.
        for fold in np.unique(folds.held_out_by[self.units == sizes.argmax()]):
            if fold != ALWAYS_TRAINS:
                largest[fold] = np.bincount(self.units[folds.held_out_by != fold]).max()
        return folds.training_sizes.sum(axis=1) - largest
