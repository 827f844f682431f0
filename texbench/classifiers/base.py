"""What a classifier is: something that scores rows that it was not trained on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from texbench.arrays import Array
from texbench.classifiers.folds import Folds, Tuning
from texbench.classifiers.scaling import Scaling
from texbench.features.blocks import Features


@dataclass(frozen=True)
class Rule:
    """From scores to probabilities, and to a call."""

    #: Probabilities are the softmax of slope * scores + intercepts. There are none without intercepts.
    slope: float = 0
    intercepts: tuple[float, ...] = ()
    #: If there is a positive class here, it is called where its score reaches the threshold.
    threshold: float = 0
    positive: int | None = None


@dataclass(frozen=True)
class Model:
    """What one fold chose."""

    blocks: tuple[int, ...]
    #: None for a fusion, whose members each have their own.
    parameter: float | None
    inner_score: float
    scaling: Scaling | None = None
    members: tuple["Member", ...] = ()
    image_rule: Rule | None = None
    #: For the mean score of a case.
    case_rule: Rule | None = None

    def compacted(self) -> "Model":
        """For features that hold only the chosen blocks, in the order chosen."""
        members = tuple(replace(member, model=member.model.compacted()) for member in self.members)
        return replace(self, blocks=tuple(range(len(self.blocks))), members=members)


@dataclass(frozen=True)
class Member:
    model: Model
    scaling: Scaling
    weight: float


@dataclass(frozen=True)
class Predictions:
    """A class for each row, and scores by (row, class) that rise with the evidence for the class."""

    classes: Array
    scores: Array
    #: From a fusion: scores by (row, member, class).
    members: Array | None = None
    probabilities: Array | None = None

    @classmethod
    def of(cls, scores: Array, members: Array | None = None) -> "Predictions":
        return cls(scores.argmax(axis=-1), scores, members)

    @classmethod
    def gathered(cls, folds: Folds, parts: Sequence["Predictions"]) -> "Predictions":
        """From those of each fold's held-out rows."""
        whole: dict[str, Any] = {}
        for name, values in vars(parts[0]).items():
            if values is not None:
                whole[name] = np.zeros((len(folds.labels), *values.shape[1:]), values.dtype)
                whole[name][np.concatenate(folds.held_out)] = np.concatenate([vars(part)[name] for part in parts])
        return cls(**whole)

    def take(self, rows: Array | slice) -> "Predictions":
        return replace(self, **{name: values[rows] for name, values in vars(self).items() if values is not None})


@dataclass(frozen=True)
class Goal:
    """What a candidate must beat, with some parameter, to be chosen."""

    #: Of one error, by (fold, class).
    costs: Array
    #: By fold.
    losses: Array


#: From Boolean `chosen` and `candidates` by (fold, block), the inner errors by (fold, block, class, parameter) of
#: each fold's chosen blocks plus one candidate. Other blocks' entries are arbitrary, and a count may stop once it
#: has reached the goal's loss with every parameter.
ErrorCounter = Callable[[Array, Array, Goal], Array]


class Search(Protocol):
    """A way to choose blocks and a parameter by their inner errors."""

    def choose(self, folds: Folds, blocks: int, parameters: Array, count_errors: ErrorCounter) -> list[Model]:
        """Each fold's model. `parameters` is by (fold, parameter), in order of preference."""


class Learner:
    """A classifier bound to the features of a set of rows."""

    #: Whether many labellings at once cost little more than one.
    shares_labellings = False
    #: With more folds than this, several share one model, which is tuned without any of them.
    most_tuned_folds: int | None = None

    def take(self, rows: Array) -> "Learner":
        """The same for some of the rows, reusing what has been computed."""
        raise NotImplementedError

    def tune(self, tuning: Tuning, search: Search) -> "Tuned":
        """Choose each fold's model from its training rows alone."""
        raise NotImplementedError

    def predict(self, folds: Folds, models: Sequence[Model], new: Features | None = None) -> Predictions:
        """Predict each row by the fold that holds it out; or predict `new` rows by the only fold."""
        raise NotImplementedError

    def tune_each(self, tunings: Sequence[Tuning], search: Search) -> list["Tuned"]:
        """The tunings differ only in their labels."""
        return [self.tune(tuning, search) for tuning in tunings]

    def predict_each(self, labellings: Sequence[Folds], models: Sequence[Model], new: Features) -> list[Predictions]:
        return [self.predict(folds, [model], new) for folds, model in zip(labellings, models, strict=True)]


@dataclass
class Tuned:
    """Each fold's model, and its scores."""

    learner: Learner
    tuning: Tuning
    models: Sequence[Model]

    @classmethod
    def scored(
        cls, learner: Learner, tuning: Tuning, models: Sequence[Model], scores: Array, members: Array | None = None
    ) -> "Tuned":
        """From a learner whose tuning has given all the scores already."""
        tuned = cls(learner, tuning, models)
        tuned.scores, tuned.held_out = scores, Predictions.of(tuning.folds.own_scores(scores), members)
        return tuned

    @cached_property
    def held_out(self) -> Predictions:
        return self.learner.predict(self.tuning.folds, self.models)

    @cached_property
    def scores(self) -> Array:
        """By (fold, row, class): inner scores of the fold's training rows, and its scores of those it holds out."""
        folds = self.tuning.folds
        scores = np.zeros((folds.count, len(folds.labels), folds.classes))
        for fold, held_out in enumerate(folds.held_out):
            scores[fold, folds.training_rows(fold)] = self.inner_scores(fold)
            if len(held_out):
                scores[fold, held_out] = self.held_out.scores[held_out]
        return scores

    def inner_scores(self, fold: int) -> Array:
        folds, inner = self.tuning.folds, self.tuning.inner_folds(fold)
        rows = folds.training_rows(fold)
        within = Folds(folds.labels[rows], folds.classes, inner, int(inner.max()) + 1)
        return self.learner.take(rows).predict(within, [self.models[fold]] * within.count).scores
