"""Rates, ROC and AUC. scikit-learn has them too, but takes longer to import than a study takes to run.

Every measure is computed under many weightings of the rows at once, so a whole jackknife is a single call.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from texbench.arrays import Array, crosstab

RATES = ("specificity", "sensitivity", "accuracy", "balanced_accuracy", "auc")
CLASS_RATES = ("sensitivity", "specificity", "auc")
Level = Literal["image", "patient"]

_SUREST = 1e-6
#: A calibration slope that is still moving after this many steps is infinite: the classes do not overlap.
_NEWTON_STEPS = 15


class Measure(NamedTuple):
    rate: str
    level: Level = "image"
    #: The class that stands against the rest, for the per-class rates of a study with more than two.
    label: int | None = None


@dataclass(frozen=True)
class Outcomes:
    """Held-out predictions beside the truth, for images or for cases. Scores and probabilities are by (row, class)."""

    labels: Array
    predicted: Array
    scores: Array
    patients: Array
    probabilities: Array | None = None
    level: Level = "image"
    #: The rows hold this many repeats of one validation, one after another.
    repeats: int = 1

    @classmethod
    def repeated(cls, repeats: Sequence["Outcomes"]) -> "Outcomes":
        arrays: dict[str, Any] = {
            name: np.concatenate([repeat._arrays[name] for repeat in repeats]) for name in repeats[0]._arrays
        }
        return replace(repeats[0], repeats=len(repeats), **arrays)

    def take(self, rows: Array) -> "Outcomes":
        """`rows` must be the same in every repeat."""
        return replace(self, **{name: values[rows] for name, values in self._arrays.items()})

    @property
    def classes(self) -> int:
        return self.scores.shape[1]

    @cached_property
    def confusion(self) -> Array:
        """Counts by (true class, predicted class)."""
        return crosstab(self.labels, self.predicted, (self.classes,) * 2)

    @property
    def balanced_accuracy(self) -> float:
        sizes = self.confusion.sum(axis=1)
        return float((self.confusion.diagonal()[sizes > 0] / sizes[sizes > 0]).mean())

    @property
    def auc(self) -> float:
        """With more than two classes, the mean of each against the rest."""
        return float(_mean([self._ranking(label, self._unit_weights).auc for label in self._ranked_classes])[0])

    def rates(self, positive: int | None) -> dict[str, float]:
        """NaN where a rate has no meaning."""
        measures = replace(self, probabilities=None).measures(positive)
        return {rate: measures[Measure(rate, self.level)] for rate in RATES}

    def measures(self, positive: int | None) -> dict[Measure, float]:
        return {measure: float(values[0]) for measure, values in self.weighted(self._unit_weights, positive).items()}

    def weighted(self, weights: Array, positive: int | None) -> dict[Measure, Array]:
        """Everything that is reported, for each row of `weights`."""
        rankings = {label: self._ranking(label, weights) for label in self._ranked_classes}
        by_class = [self._class_rates(label, weights) for label in range(self.classes)]
        unknown = dict.fromkeys(by_class[0], np.full(len(weights), np.nan))
        by_rate = {
            **(unknown if positive is None else by_class[positive]),
            "accuracy": _share(self.labels == self.predicted, np.ones(len(self.labels), bool), weights),
            "balanced_accuracy": _mean([rates["sensitivity"] for rates in by_class]),
            "auc": _mean([ranking.auc for ranking in rankings.values()]),
        }
        if self.level == "patient":
            return {Measure(rate, self.level): values for rate, values in by_rate.items()}
        precisions = [rankings[positive]] if positive in rankings else rankings.values()
        by_rate["average_precision"] = _mean([ranking.average_precision for ranking in precisions])
        if self.probabilities is not None:
            events, chances = self.forecasts(None)
            by_rate["brier"] = weights @ ((chances - events) ** 2).sum(axis=1) / weights.sum(axis=1)
            events, chances = self.forecasts(positive)
            by_rate["calibration_slope"] = _slopes(events.ravel(), chances.ravel(), weights.repeat(events.shape[1], 1))
        measures = {Measure(rate): values for rate, values in by_rate.items()}
        if self.classes > 2:
            for label, ranking in rankings.items():
                rates = by_class[label] | {"auc": ranking.auc}
                measures |= {Measure(rate, label=label): values for rate, values in rates.items()}
        return measures

    def forecasts(self, positive: int | None) -> tuple[Array, Array]:
        """Whether each row is of the positive class, or else of each class; and the probability that it was given."""
        assert self.probabilities is not None
        columns = list(self._ranked_classes) if positive is None else [positive]
        return self.labels[:, None] == columns, self.probabilities[:, columns]

    @property
    def _arrays(self) -> dict[str, Any]:
        names = ("labels", "predicted", "scores", "patients", "probabilities")
        return {name: values for name in names if (values := getattr(self, name)) is not None}

    @property
    def _unit_weights(self) -> Array:
        return np.ones((1, len(self.labels)))

    @property
    def _ranked_classes(self) -> range:
        """Of two classes, the second says it all."""
        return range(1 if self.classes == 2 else 0, self.classes)

    def _class_rates(self, label: int, weights: Array) -> dict[str, Array]:
        is_class, called = self.labels == label, self.predicted == label
        return {"specificity": _share(~called, ~is_class, weights), "sensitivity": _share(called, is_class, weights)}

    def _ranking(self, label: int, weights: Array) -> "Ranking":
        return Ranking(self.labels == label, self.scores[:, label], weights)


class Ranking:
    """The weight of positives and of negatives whose score reaches each threshold, from the highest down.

    >>> ranking = Ranking(np.array([True, False, True]), np.array([3, 2, 1]))
    >>> ranking.auc.tolist(), ranking.average_precision.round(3).tolist()
    ([0.5], [0.833])
    """

    def __init__(self, positive: Array, scores: Array, weights: Array | None = None) -> None:
        order = np.argsort(-scores)
        last_of_ties = np.flatnonzero(np.diff(scores[order], append=-np.inf))
        ordered = np.ones((1, len(order))) if weights is None else weights[:, order]
        self.thresholds = scores[order][last_of_ties]
        self.positives = (ordered * positive[order]).cumsum(axis=1)[:, last_of_ties]
        self.negatives = ordered.cumsum(axis=1)[:, last_of_ties] - self.positives
        self._new_positives = np.diff(self.positives, prepend=0)

    @property
    def auc(self) -> Array:
        # Each positive beats the negatives below it, and half of those that tie with it.
        beaten = self.negatives[:, -1:] - self.negatives + np.diff(self.negatives, prepend=0) / 2
        return _ratio((self._new_positives * beaten).sum(axis=1), self.positives[:, -1] * self.negatives[:, -1])

    @property
    def average_precision(self) -> Array:
        precisions = self.positives / np.maximum(self.positives + self.negatives, 1)
        return _ratio((self._new_positives * precisions).sum(axis=1), self.positives[:, -1])


def auc(positive: Array, scores: Array) -> float:
    return float(Ranking(positive, scores).auc[0])


def roc(positive: Array, scores: Array) -> tuple[Array, Array, Array]:
    """False and true positive rates of `score >= threshold`, from (0, 0) at an infinite threshold.

    >>> [rates.tolist() for rates in roc(np.array([True, False, True]), np.array([3, 2, 1]))[:2]]
    [[0.0, 0.0, 1.0, 1.0], [0.0, 0.5, 0.5, 1.0]]
    """
    ranking = Ranking(positive, scores)
    false, true = (np.r_[0, reached[0]] / max(reached[0, -1], 1) for reached in (ranking.negatives, ranking.positives))
    return false, true, np.r_[np.inf, ranking.thresholds]


def calibration_bins(events: Array, chances: Array, count: int = 10) -> list[tuple[float, float, int]]:
    """For equal shares of the rows, by rising probability: the mean probability, the share of events, and the rows.

    >>> calibration_bins(np.array([0, 1, 1, 1]), np.array([0.25, 0.25, 0.5, 1.0]), 2)
    [(0.25, 0.5, 2), (0.75, 1.0, 2)]
    """
    edges = np.unique(np.quantile(chances, np.arange(1, count) / count))
    bins = np.searchsorted(edges, chances)
    members = (bins == index for index in np.unique(bins))
    return [(float(chances[rows].mean()), float(events[rows].mean()), int(rows.sum())) for rows in members]


def _slopes(events: Array, chances: Array, weights: Array) -> Array:
    """Of logistic regressions of the events on the probabilities' logits. Below 1, the probabilities are too sure."""
    bounded = np.clip(chances, _SUREST, 1 - _SUREST)
    design = np.stack([np.ones(len(events)), np.log(bounded / (1 - bounded))], axis=1)
    products = (design[:, :, None] * design[:, None]).reshape(-1, 4)
    fit = np.zeros((len(weights), 2))
    for _ in range(_NEWTON_STEPS):
        # The logistic function, in a form that cannot overflow.
        fitted = (1 + np.tanh(fit @ design.T / 2)) / 2
        curvature = ((weights * fitted * (1 - fitted)) @ products).reshape(-1, 2, 2) + 1e-9 * np.eye(2)
        gradient = (weights * (events - fitted)) @ design
        step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        fit += step
        if (settled := np.abs(step).max(axis=1) < 1e-5).all():
            break
    return np.where(settled & (np.ptp(chances) > 0), fit[:, 1], np.nan)


def _share(hits: Array, among: Array, weights: Array) -> Array:
    return _ratio(weights @ (hits & among), weights @ among)


def _ratio(numerators: Array, denominators: Array) -> Array:
    return np.divide(numerators, denominators, out=np.full(len(numerators), np.nan), where=denominators > 0)


def _mean(by_class: Sequence[Array]) -> Array:
    """Over the classes that occur."""
    return _ratio(np.nansum(by_class, axis=0), np.count_nonzero(~np.isnan(by_class), axis=0))
