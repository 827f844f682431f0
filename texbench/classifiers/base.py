"""The interface between classifiers and validation: score subsets of blocks on folds, and predict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Protocol

import numpy as np

from texbench.arrays import Array, crosstab
from texbench.features.matrices import Features
from texbench.options import Name, Options
from texbench.workers import Workers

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

    def alone(self, fold: int) -> "Folds":
        return Folds(self.labels, self.classes, np.where(self.held_out_by == fold, 0, ALWAYS_TRAINS), 1)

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


@dataclass(frozen=True)
class Model:
    """What one fold chose."""

    blocks: tuple[int, ...]
    parameter: float
    inner_score: float


@dataclass(frozen=True)
class Predictions:
    """A class for each row, and scores by (row, class) that rise with the evidence for the class."""

    classes: Array
    scores: Array
    #: From kNN: each row's voters, nearest first, padded with -1; and the weights of their votes.
    neighbours: Array | None = None
    weights: Array | None = None


class Learner(Protocol):
    """A classifier bound to the features of a set of rows."""

    @property
    def blocks(self) -> int: ...

    def parameters(self, tuning: Tuning) -> Array:
        """The values to tune over by (fold, parameter), in order of preference."""

    def take(self, rows: Array) -> "Learner":
        """The same for some of the rows, reusing what has been computed."""

    def count_errors(self, tuning: Tuning, chosen: Array, candidates: Array) -> Array:
        """Inner errors by (fold, block, class, parameter) of each fold's chosen blocks plus one candidate.

        `chosen` and `candidates` are Boolean, by (fold, block). Other blocks' entries are arbitrary.
        """

    def predict(self, folds: Folds, models: Sequence[Model], new: Any = None) -> Predictions:
        """Predict each row by the fold that holds it out; or predict `new` rows by the only fold."""


class Classifier(Options):
    type: str
    name: Name | None = None
    #: What the tuned parameter is called.
    parameter: ClassVar[str]
    selects_by_default: ClassVar[bool]

    @property
    def title(self) -> str:
        return self.name or self.type

    @property
    def optimism(self) -> tuple[str, ...]:
        """Why its cross-validated scores are too high, if they are."""
        return ()

    def bind(self, features: Features, workers: Workers) -> Learner:
        raise NotImplementedError
