"""What a classifier is: something that scores rows that it was not trained on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from texbench.arrays import Array
from texbench.classifiers.folds import Folds, Tuning
from texbench.features.blocks import Features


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

    @classmethod
    def of(cls, scores: Array) -> "Predictions":
        return cls(scores.argmax(axis=-1), scores)

    @classmethod
    def gathered(cls, folds: Folds, parts: Sequence["Predictions"]) -> "Predictions":
        """From those of each fold's held-out rows."""
        whole = cls.of(np.zeros((len(folds.labels), folds.classes)))
        for rows, part in zip(folds.held_out, parts, strict=True):
            whole.classes[rows], whole.scores[rows] = part.classes, part.scores
        return whole

    def take(self, rows: Array) -> "Predictions":
        return Predictions(self.classes[rows], self.scores[rows])


#: From Boolean `chosen` and `candidates` by (fold, block), the inner errors by (fold, block, class, parameter) of
#: each fold's chosen blocks plus one candidate. Other blocks' entries are arbitrary.
ErrorCounter = Callable[[Array, Array], Array]


class Search(Protocol):
    """A way to choose blocks and a parameter by their inner errors."""

    def choose(self, folds: Folds, blocks: int, parameters: Array, count_errors: ErrorCounter) -> list[Model]:
        """Each fold's model. `parameters` is by (fold, parameter), in order of preference."""


class Learner:
    """A classifier bound to the features of a set of rows."""

    def take(self, rows: Array) -> "Learner":
        """The same for some of the rows, reusing what has been computed."""
        raise NotImplementedError

    def tune(self, tuning: Tuning, search: Search) -> "Tuned":
        """Choose each fold's model from its training rows alone."""
        raise NotImplementedError

    def predict(self, folds: Folds, models: Sequence[Model], new: Features | None = None) -> Predictions:
        """Predict each row by the fold that holds it out; or predict `new` rows by the only fold."""
        raise NotImplementedError


@dataclass
class Tuned:
    """Each fold's model, and its scores. A learner that has these already sets them."""

    learner: Learner
    tuning: Tuning
    models: Sequence[Model]

    @cached_property
    def held_out(self) -> Predictions:
        return self.learner.predict(self.tuning.folds, self.models)
