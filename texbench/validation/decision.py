"""From scores to probabilities and calls. Both are fitted on inner scores, so no held-out label moves them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from texbench.arrays import Array, crosstab
from texbench.classifiers.base import Model, Predictions, Rule, Tuned
from texbench.data.cohort import Groups
from texbench.metrics import Level
from texbench.options import Options
from texbench.validation.calibration import fit_softmax, softmax

SCORE_DECIMALS = 6
#: How far a rate on new patients may be expected to fall short of its target.
TOLERANCE = 0.05

Share = Annotated[float, Field(gt=0, lt=1)]


class Decision(Options):
    """The config's `decision`."""

    sensitivity: Share | None = None
    specificity: Share | None = None
    prevalence: Share | None = Field(None, description="For PPV and NPV. Default: that of the scored images.")

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if self.sensitivity and self.specificity:
            raise ValueError("one threshold cannot be set for both `sensitivity` and `specificity`. Keep one.")
        return self

    @property
    def target(self) -> tuple[str, float] | None:
        if self.sensitivity:
            return "sensitivity", self.sensitivity
        return ("specificity", self.specificity) if self.specificity else None

    def counted(self, labels: Array, positive: int) -> Array:
        """The rows that the target is a share of."""
        return labels == positive if self.sensitivity else labels != positive


@dataclass(frozen=True)
class Deciding:
    """What a method fits on top of its scores."""

    probabilities: bool = False
    decision: Decision | None = None
    positive: int | None = None

    def models(self, tuned: Tuned, train: Groups) -> list[Model]:
        """With a rule for images and, where each case has one label, one for cases."""
        if not (self.probabilities or (self.decision and self.decision.target)):
            return list(tuned.models)
        folds, cases = tuned.tuning.folds, train.diagnoses
        trains = folds.held_out_by != np.arange(folds.count)[:, None]
        by_image = by_case = self._rules(tuned.scores, trains, train)
        if cases is not None and len(np.unique(cases)) < len(cases):
            by_case = self._rules(*_case_means(tuned.scores, trains, train, cases))
        rules = zip(tuned.models, by_image, by_case, strict=True)
        return [replace(model, image_rule=image, case_rule=case) for model, image, case in rules]

    def _rules(self, scores: Array, trains: Array, groups: Groups) -> list[Rule]:
        """From scores by (fold, row, class)."""
        rules = [Rule()] * len(scores)
        if self.probabilities:
            slopes, intercepts = fit_softmax(scores, trains, groups.labels, len(np.unique(groups.patients)))
            rules = [Rule(slope, tuple(row)) for slope, row in zip(slopes.tolist(), intercepts.tolist(), strict=True)]
        if self.decision and (target := self.decision.target):
            assert self.positive is not None
            counted = self.decision.counted(groups.labels, self.positive)
            sign = 1 if self.decision.sensitivity else -1
            for fold, rows in enumerate(trains & counted):
                lowest = _lowest_kept(sign * scores[fold, rows, self.positive], groups.patients[rows], target[1])
                # Half a step of the rounded scores, so that a score at the threshold counts toward the target.
                threshold = sign * (round(lowest, SCORE_DECIMALS) - 0.5 * 10**-SCORE_DECIMALS)
                rules[fold] = replace(rules[fold], threshold=threshold, positive=self.positive)
        return rules


def _case_means(scores: Array, trains: Array, groups: Groups, cases: Array) -> tuple[Array, Array, Groups]:
    """The same with a row for each case. In each fold, its score is the mean of its rows that train there."""
    order = np.argsort(cases, kind="stable")
    starts = np.flatnonzero(np.diff(cases[order], prepend=-1))
    counts = np.add.reduceat(trains[:, order].astype(int), starts, axis=1)
    totals = np.add.reduceat((scores * trains[..., None])[:, order], starts, axis=1)
    return totals / np.maximum(counts, 1)[..., None], counts > 0, groups.take(order[starts])


def _lowest_kept(scores: Array, patients: Array, share: float) -> float:
    """The score that this share of new patients' images is expected to reach.

    Of n independent scores, the k-th lowest has k / (n + 1) of new ones below it. A patient's images are alike, so n is
    as many as would give the mean the same variance.

    >>> _lowest_kept(np.arange(1.0, 20), np.arange(19), 0.9)
    2.0
    """
    if not len(scores):
        return 0.0
    deviations, count = scores - scores.mean(), len(np.unique(patients))
    clustered = (np.bincount(patients, deviations) ** 2).sum() * count / max(count - 1, 1)
    independent = np.clip(len(scores) * (deviations**2).sum() / clustered, count, len(scores)) if clustered else count
    level = ((1 - share) * (independent + 1) - 0.5) / independent
    return round(float(np.quantile(scores, np.clip(level, 0, 1), method="hazen")), 9)


def patients_needed(share: float) -> int:
    """The lowest of n patients' scores is reached by n / (n + 1) of new ones.

    >>> patients_needed(0.9), patients_needed(0.99)
    (6, 16)
    """
    least = share - TOLERANCE
    return int(np.ceil(least / (1 - least)))


def conclude(answers: Predictions, models: Sequence[Model], fold_of_row: Array, level: Level = "image") -> Predictions:
    """Apply each fold's rule. Scores are rounded as the files show them, so that an AUC from those files agrees."""
    scores = np.round(answers.scores, SCORE_DECIMALS) + 0.0  # Adding turns -0.0 into 0.0.
    answers = replace(answers, scores=scores)
    rules = [rule for model in models if (rule := model.image_rule if level == "image" else model.case_rule)]
    if rules and rules[0].intercepts:
        slopes, intercepts = np.array([rule.slope for rule in rules]), np.array([rule.intercepts for rule in rules])
        chances = softmax(slopes[fold_of_row, None] * scores + intercepts[fold_of_row])
        answers = replace(answers, probabilities=np.round(chances, SCORE_DECIMALS))
    if rules and (positive := rules[0].positive) is not None:
        reached = scores[:, positive] >= np.array([rule.threshold for rule in rules])[fold_of_row]
        best_other = np.where(np.arange(scores.shape[1]) == positive, -np.inf, scores).argmax(axis=1)
        answers = replace(answers, classes=np.where(reached, positive, best_other))
    return answers


def conclude_cases(
    images: Predictions, cases: Array, models: Sequence[Model], fold_of_row: Array
) -> tuple[Array, Predictions]:
    """Each case's first row, and its answer from its mean score. A tie goes to the class predicted more often.

    >>> images = Predictions.of(np.array([[0.1, 0.9], [0.6, 0.4]]))
    >>> conclude_cases(images, np.array([7, 7]), [], np.zeros(2, int))[1].scores.tolist()
    [[0.35, 0.65]]
    """
    _, firsts, case_of_row, sizes = np.unique(cases, return_index=True, return_inverse=True, return_counts=True)
    totals = np.stack([np.bincount(case_of_row, column) for column in images.scores.T], axis=1)
    means = np.round(totals / sizes[:, None], SCORE_DECIMALS)
    calls = crosstab(case_of_row, images.classes, means.shape)
    classes = np.where(means == means.max(axis=1, keepdims=True), calls, -1).argmax(axis=1)
    return firsts, conclude(Predictions(classes, means), models, fold_of_row[firsts], "patient")
