"""Rates, ROC and AUC. scikit-learn has them too, but takes longer to import than a study takes to run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from texbench.arrays import Array, crosstab

RATES = ("specificity", "sensitivity", "accuracy", "balanced_accuracy", "auc")


class Measure(NamedTuple):
    rate: str
    level: Literal["image", "patient"] = "image"
    #: The class that stands against the rest, for the per-class rates of a study with more than two.
    label: int | None = None


@dataclass(frozen=True)
class Outcomes:
    """Held-out predictions beside the truth. `scores` is by (row, class)."""

    labels: Array
    predicted: Array
    scores: Array
    patients: Array
    #: What gets one diagnosis. None where some case has two labels, and there are then no rates by patient.
    cases: Array | None = None
    #: The rows hold this many repeats of one validation, one after another.
    repeats: int = 1

    @classmethod
    def repeated(cls, repeats: Sequence["Outcomes"]) -> "Outcomes":
        first, count = repeats[0], len(repeats)
        return cls(
            labels=np.tile(first.labels, count),
            predicted=np.concatenate([repeat.predicted for repeat in repeats]),
            scores=np.concatenate([repeat.scores for repeat in repeats]),
            patients=np.tile(first.patients, count),
            cases=None if first.cases is None else np.tile(first.cases, count),
            repeats=count,
        )

    @property
    def confusion(self) -> Array:
        """Counts by (true class, predicted class)."""
        return crosstab(self.labels, self.predicted, (self.scores.shape[1],) * 2)

    @property
    def balanced_accuracy(self) -> float:
        sizes = self.confusion.sum(axis=1)
        return float((self.confusion.diagonal()[sizes > 0] / sizes[sizes > 0]).mean())

    def take(self, rows: Array) -> "Outcomes":
        """`rows` must be the same in every repeat."""
        cases = None if self.cases is None else self.cases[rows]
        return Outcomes(
            self.labels[rows], self.predicted[rows], self.scores[rows], self.patients[rows], cases, self.repeats
        )

    def class_rates(self, label: int) -> dict[str, float]:
        """One class against the rest."""
        is_class, called = self.labels == label, self.predicted == label
        return {
            "specificity": _share(~called[~is_class]),
            "sensitivity": _share(called[is_class]),
            "auc": auc(is_class, self.scores[:, label]),
        }

    def rates(self, positive: int | None) -> dict[str, float]:
        """NaN where a rate has no meaning. With more than two classes, the AUC is the one-vs-rest mean."""
        by_class = {label: self.class_rates(label) for label in np.flatnonzero(np.bincount(self.labels)).tolist()}
        present, chosen = list(by_class.values()), {} if positive is None else by_class.get(positive, {})
        return {
            "specificity": chosen.get("specificity", np.nan),
            "sensitivity": chosen.get("sensitivity", np.nan),
            "accuracy": _share(self.labels == self.predicted),
            "balanced_accuracy": sum(rates["sensitivity"] for rates in present) / len(present),
            "auc": present[-1]["auc"]
            if self.scores.shape[1] == 2
            else sum(rates["auc"] for rates in present) / len(present),
        }

    def measures(self, positive: int | None) -> dict[Measure, float]:
        """Everything that is reported."""
        found = {Measure(rate): value for rate, value in self.rates(positive).items()}
        if self.cases is not None:
            found |= {Measure(rate, "patient"): value for rate, value in self.by_case().rates(positive).items()}
        for label in range(self.scores.shape[1] if self.scores.shape[1] > 2 else 0):
            found |= {Measure(rate, label=label): value for rate, value in self.class_rates(label).items()}
        return found

    def by_case(self) -> "Outcomes":
        """A row for each case, scored by its mean. A tie goes to the class predicted more often.

        Repeats stay apart: their mean would score an ensemble, which does better than the one model that is fitted.
        """
        assert self.cases is not None
        repeat = np.arange(self.repeats).repeat(len(self.labels) // self.repeats)
        keys = repeat * (self.cases.max() + 1) + self.cases
        _, firsts, case_of_row = np.unique(keys, return_index=True, return_inverse=True)
        predicted, scores = combined(case_of_row, self.predicted, self.scores)
        return replace(self.take(firsts), predicted=predicted, scores=scores)


def combined(groups: Array, predicted: Array, scores: Array) -> tuple[Array, Array]:
    """One call and one row of scores for each group of rows.

    >>> combined(np.array([0, 0]), np.array([1, 0]), np.array([[0.1, 0.9], [0.6, 0.4]]))
    (array([1]), array([[0.35, 0.65]]))
    """
    totals = np.stack([np.bincount(groups, column) for column in scores.T], axis=1)
    means = np.round(totals / np.bincount(groups)[:, None], 6)
    calls = crosstab(groups, predicted, means.shape)
    return np.where(means == means.max(axis=1, keepdims=True), calls, -1).argmax(axis=1), means


def placements(scores: Array, others: Array) -> Array:
    """The share of `others` below each score, with ties as halves.

    >>> placements(np.array([2, 5]), np.array([1, 2])).tolist()
    [0.75, 1.0]
    """
    ordered = np.sort(others)
    return (np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")) / (2 * len(others))


def auc(positive: Array, scores: Array) -> float:
    if positive.all() or not positive.any():
        return np.nan
    return float(placements(scores[positive], scores[~positive]).mean())


def roc(positive: Array, scores: Array) -> tuple[Array, Array, Array]:
    """False and true positive rates of `score >= threshold`, from (0, 0) at an infinite threshold.

    >>> [rates.tolist() for rates in roc(np.array([True, False, True]), np.array([3, 2, 1]))[:2]]
    [[0.0, 0.0, 1.0, 1.0], [0.0, 0.5, 0.5, 1.0]]
    """
    thresholds, level = np.unique(-scores, return_inverse=True)
    reached = np.cumsum(crosstab(level + 1, positive.astype(int), (len(thresholds) + 1, 2)), axis=0)
    rates = reached / np.maximum(reached[-1], 1)
    return rates[:, 0], rates[:, 1], np.r_[np.inf, -thresholds]


def _share(hits: Array) -> float:
    return float(hits.mean()) if len(hits) else np.nan
