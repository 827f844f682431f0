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

    def training_units(self, units: Array) -> Array:
        """How many units each fold trains on: all but those that it holds out whole."""
        first, last = np.full(units.max() + 1, self.count), np.full(units.max() + 1, ALWAYS_TRAINS)
        np.minimum.at(first, units, self.held_out_by)
        np.maximum.at(last, units, self.held_out_by)
        return len(first) - np.bincount(first[(first == last) & (first != ALWAYS_TRAINS)], minlength=self.count)

    def training_rows(self, fold: int) -> Array:
        return np.flatnonzero(self.held_out_by != fold)

    @cached_property
    def training_sizes(self) -> Array:
        """Training rows by (fold, class)."""
        held_out = crosstab(self.held_out_by + 1, self.labels, (self.count + 1, self.classes))
        return held_out.sum(axis=0) - held_out[1:]

    @cached_property
    def balanced_weights(self) -> Array:
        """By (fold, row): 0 where it is held out, and else such that the classes weigh alike and add up to 1."""
        sizes = self.training_sizes
        by_class = 1 / np.maximum(sizes * np.count_nonzero(sizes, axis=1, keepdims=True), 1)
        return by_class[:, self.labels] * (self.held_out_by != np.arange(self.count)[:, None])

    def balanced_accuracies(self, scores: Array) -> list[float]:
        """Of each fold's training rows, from scores by (fold, row, class)."""
        called = scores[..., 1] > scores[..., 0] if self.classes == 2 else scores.argmax(axis=2)
        return np.einsum("fr,fr->f", self.balanced_weights, called == self.labels).round(9).tolist()

    def own_scores(self, scores: Array) -> Array:
        """From scores by (fold, row, class), each row's in the fold that holds it out."""
        return scores[self.held_out_by, np.arange(len(self.labels))]


@dataclass(frozen=True)
class Tuning:
    """How each fold's training rows are cross-validated, to choose its blocks and its parameter."""

    folds: Folds
    #: Rows of one unit are left out together.
    units: Array
    #: For classifiers that cannot afford to leave out every unit in turn: each training row's inner fold.
    inner_folds: Callable[[int], Array]
    patients: Array

    def alone(self, fold: int) -> "Tuning":
        return Tuning(self.folds.alone(fold), self.units, lambda _: self.inner_folds(fold), self.patients)

    @property
    def training_patients(self) -> Array:
        return self.folds.training_units(self.patients)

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
