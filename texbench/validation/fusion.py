"""Fusion: a weighted sum of several learners' scores, with weights that each fold learns from its own inner scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from texbench.arrays import Array
from texbench.classifiers.base import Learner, Member, Model, Predictions, Search, Tuned
from texbench.classifiers.folds import Folds, Tuning
from texbench.classifiers.scaling import scaled, standardise
from texbench.features.blocks import Features
from texbench.workers import Workers

#: The pull toward equal weights is as strong as the evidence of this many patients.
PRIOR_PATIENTS = 10
#: What the weights are drawn to add up to: a middling correlation between scores and classes.
_PRIOR_SUM = 0.5
_SWEEPS = 40


@dataclass(frozen=True)
class Part:
    learner: Learner
    #: Its blocks, and the position of the first among the fusion's.
    names: list[str]
    start: int
    #: Its weight before any evidence.
    share: float


class Fused(Learner):
    def __init__(self, parts: Sequence[Part], workers: Workers) -> None:
        self._parts, self._workers = parts, workers
        self.shares_labellings = parts[0].learner.shares_labellings
        self.most_tuned_folds = min(filter(None, (part.learner.most_tuned_folds for part in parts)), default=None)

    def take(self, rows: Array) -> Learner:
        return Fused([replace(part, learner=part.learner.take(rows)) for part in self._parts], self._workers)

    def tune(self, tuning: Tuning, search: Search) -> Tuned:
        return self.tune_each([tuning], search)[0]

    def tune_each(self, tunings: Sequence[Tuning], search: Search) -> list[Tuned]:
        by_member = [part.learner.tune_each(tunings, search) for part in self._parts]
        return [self._fused(members) for members in zip(*by_member, strict=True)]

    def predict(self, folds: Folds, models: Sequence[Model], new: Features | None = None) -> Predictions:
        if new is not None:
            return self.predict_each([folds], models, new)[0]
        by_member = [part.learner.predict(folds, _of_member(models, index)) for index, part in enumerate(self._parts)]
        return _combined(by_member, models, folds.held_out_by)

    def predict_each(self, labellings: Sequence[Folds], models: Sequence[Model], new: Features) -> list[Predictions]:
        def predict(index: int) -> list[Predictions]:
            part = self._parts[index]
            return part.learner.predict_each(labellings, _of_member(models, index), new.only(part.names))

        by_member = self._workers.split(predict, range(len(self._parts)))
        return [
            _combined(members, [model], np.zeros(len(members[0].classes), int))
            for model, members in zip(models, zip(*by_member, strict=True), strict=True)
        ]

    def _fused(self, members: Sequence[Tuned]) -> Tuned:
        tuning, scores = members[0].tuning, np.stack([member.scores for member in members])
        folds = tuning.folds
        member_scalings = [standardise(member_scores, folds.balanced_weights) for member_scores in scores]
        shares = np.array([part.share for part in self._parts])
        weights = fusion_weights(scores, folds, shares, PRIOR_PATIENTS / tuning.training_patients)
        total = np.einsum("fm,mfrc->frc", weights, scores)
        scalings, models = standardise(total, folds.balanced_weights), []
        for fold, inner_score in enumerate(folds.balanced_accuracies(total)):
            fold_members = tuple(
                Member(member.models[fold], scaling[fold], weight)
                for member, scaling, weight in zip(members, member_scalings, weights[fold].tolist(), strict=True)
            )
            blocks = [
                part.start + block
                for part, member in zip(self._parts, fold_members, strict=True)
                for block in member.model.blocks
            ]
            models.append(Model(tuple(blocks), None, inner_score, scalings[fold], fold_members))
        return Tuned.scored(self, tuning, models, total, np.stack([*map(folds.own_scores, scores)], axis=1))


def fusion_weights(scores: Array, folds: Folds, shares: Array, pulls: Array) -> Array:
    """By (fold, member): least squares of the classes on standardised inner scores, none negative and adding up to 1.

    `scores` is by (member, fold, row, class). Each fold's `pulls` is how hard its weights are drawn to `shares`.

    >>> folds, right = Folds.whole(np.array([0, 1]), 2), np.array([[[1.0, -1.0], [-1.0, 1.0]]])
    >>> fusion_weights(np.array([right, -right]), folds, np.array([0.5, 0.5]), np.array([1e6])).round(2).tolist()
    [[0.5, 0.5]]
    """
    members, classes = len(scores), folds.classes
    targets = ((folds.labels[:, None] == np.arange(classes)) * classes - 1) / np.sqrt(classes - 1)
    flat = scores.reshape(members, folds.count, -1).swapaxes(0, 1)
    weighted = flat * (folds.balanced_weights / classes).repeat(classes, axis=1)[:, None]
    system, evidence = weighted @ flat.swapaxes(1, 2), weighted @ targets.ravel()
    system += pulls[:, None, None] * np.diag(1 / (members * shares))
    evidence += pulls[:, None] * _PRIOR_SUM / members
    weights = np.zeros(evidence.shape)
    # Coordinate descent, for all folds at once. The pull makes it converge quickly.
    for _ in range(_SWEEPS):
        for member in range(members):
            gap = evidence[:, member] - (system[:, member] * weights).sum(axis=1)
            weights[:, member] = np.maximum(weights[:, member] + gap / system[:, member, member], 0)
    weights[~weights.any(axis=1)] = shares
    return weights / weights.sum(axis=1, keepdims=True)


def _of_member(models: Sequence[Model], index: int) -> list[Model]:
    return [model.members[index].model for model in models]


def _combined(by_member: Sequence[Predictions], models: Sequence[Model], fold_of_row: Array) -> Predictions:
    scores = [
        scaled(member.scores, [model.members[index].scaling for model in models], fold_of_row)
        for index, member in enumerate(by_member)
    ]
    members = np.stack(scores, axis=1)
    weights = np.array([[member.weight for member in model.members] for model in models])
    total = np.einsum("rm,rmc->rc", weights[fold_of_row], members)
    return Predictions.of(scaled(total, [model.scaling for model in models], fold_of_row), members)
